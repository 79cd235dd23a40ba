package wire

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// ParseAddress reads a struct sockaddr_in or sockaddr_in6.
func ParseAddress(raw []byte) (a Address, ok bool) {
	switch {
	case len(raw) >= 8 && binary.NativeEndian.Uint16(raw) == unix.AF_INET:
		copy(a.IP[copy(a.IP[:], mappedIPv4):], raw[4:8])
	case len(raw) >= 24 && binary.NativeEndian.Uint16(raw) == unix.AF_INET6:
		a.IP = [16]byte(raw[8:])
	default:
		return a, false
	}
	a.Port = binary.BigEndian.Uint16(raw[2:])
	return a, true
}

const mappedIPv4 = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff"

// Local reports whether the address is a loopback one, or unspecified.
func (a Address) Local() bool {
	if string(a.IP[:12]) == mappedIPv4 {
		return a.IP[12] == 127 || [4]byte(a.IP[12:]) == [4]byte{}
	}
	return a.IP == [16]byte{} || a.IP == [16]byte{15: 1}
}
