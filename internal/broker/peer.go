package broker

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// OnlyUser returns a listener that hangs up on all but the processes of one
// user. It is for a listener on the host's own loopback: other users there can
// read command lines, on which an agent's shell may put the run's secrets.
func OnlyUser(l net.Listener, uid int) net.Listener { return userListener{l, strconv.Itoa(uid)} }

type userListener struct {
	net.Listener
	uid string
}

func (l userListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || peerUser(conn) == l.uid {
			return conn, err
		}
		conn.Close()
	}
}

// peerUser returns the uid that owns the other end of a loopback connection, or "".
func peerUser(conn net.Conn) string {
	peer, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	own, _ := netip.ParseAddrPort(conn.LocalAddr().String())
	for range 3 { // a table that changes while it is read can skip a row
		for _, name := range []string{"tcp", "tcp6"} {
			table, _ := os.ReadFile("/proc/net/" + name)
			_, row, _ := strings.Cut(string(table), ": "+tableAddress(name, peer)+" "+tableAddress(name, own)+" ")
			row, _, _ = strings.Cut(row, "\n")
			// A socket that was closed has no inode, and passes for root's.
			const uid, inode = 4, 6
			if columns := strings.Fields(row); len(columns) > inode && columns[inode] != "0" {
				return columns[uid]
			}
		}
	}
	return ""
}

// tableAddress spells an address as the kernel's table of that name does.
func tableAddress(table string, address netip.AddrPort) (text string) {
	all := address.Addr().As16()
	words := all[:]
	if table == "tcp" {
		words = all[12:]
	}
	for ; len(words) > 0; words = words[4:] {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(words))
	}
	return fmt.Sprintf("%s:%04X", text, address.Port())
}
