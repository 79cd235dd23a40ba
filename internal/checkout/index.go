package checkout

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// The modes that git records.
const (
	modeTree       = 0o040000
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeSubmodule  = 0o160000
)

// Flags of an index entry. The upper half is stored as the extended flags.
const (
	flagAssumeValid  = 1 << 15
	flagExtended     = 1 << 14
	flagIntentToAdd  = 1 << 29
	flagSkipWorktree = 1 << 30
	stageShift       = 12
	lengthMask       = 1<<stageShift - 1
)

// indexEntry is one file that git tracks.
type indexEntry struct {
	path  string
	id    string
	mode  uint32
	flags uint32
	stamp stamp // of the file when git last found it equal to id
}

// stamp is what tells git, without reading a file, that it has not changed.
// The zero value makes git read it.
type stamp struct{ sec, nsec, size uint32 }

func stampOf(info fs.FileInfo) stamp {
	t := info.ModTime()
	return stamp{sec: uint32(t.Unix()), nsec: uint32(t.Nanosecond()), size: uint32(info.Size())}
}

func (s stamp) time() time.Time { return time.Unix(int64(s.sec), int64(s.nsec)) }

// parseIndexListing reads the output of "ls-files -z --stage --debug": for each
// entry "MODE ID STAGE\tPATH\0", then indented lines of "name: value".
func parseIndexListing(listing string) ([]indexEntry, error) {
	var entries []indexEntry
	for listing != "" {
		line, rest, _ := strings.Cut(listing, "\x00")
		meta, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(meta)
		if len(fields) != 3 || !isObjectID(fields[1]) {
			return nil, errors.New("git ls-files printed an entry in an unknown form")
		}
		if err := checkTreePath(path); err != nil {
			return nil, err
		}
		listing = rest
		for strings.HasPrefix(listing, "  ") {
			_, listing, _ = strings.Cut(listing, "\n")
		}
		details := rest[:len(rest)-len(listing)]
		sec, nsec, _ := strings.Cut(detail(details, "mtime: "), ":")
		flags := number(detail(details, "flags: "), 16) & (flagAssumeValid | flagIntentToAdd | flagSkipWorktree)
		entries = append(entries, indexEntry{
			path:  path,
			id:    fields[1],
			mode:  number(fields[0], 8),
			flags: flags | number(fields[2], 10)<<stageShift,
			stamp: stamp{sec: number(sec, 10), nsec: number(nsec, 10), size: number(detail(details, "size: "), 10)},
		})
	}
	return entries, nil
}

func detail(details, label string) string {
	_, value, _ := strings.Cut(details, label)
	return value[:indexAnyOrEnd(value, "\t\n")]
}

// number gives zero for what it cannot read, which in a detail only costs time.
func number(s string, base int) uint32 {
	n, _ := strconv.ParseUint(s, base, 32)
	return uint32(n)
}

var errUnusualIndex = errors.New("only git can read this index")

// decodeIndex reads an index as a clone leaves it, and spares most runs a process:
// version 2 of gitformat-index(5) with SHA-1, neither split nor sparse. Any other
// is an error, so that git decides.
func decodeIndex(file []byte) ([]indexEntry, error) {
	const header, fixed = 12, 62 // the sizes of that, and of an entry up to its path
	end := len(file) - sha1.Size
	if end < header || string(file[:8]) != "DIRC\x00\x00\x00\x02" || sha1.Sum(file[:end]) != [sha1.Size]byte(file[end:]) {
		return nil, errUnusualIndex
	}
	count, rest := binary.BigEndian.Uint32(file[8:]), file[header:end]
	word := func(i int) uint32 { return binary.BigEndian.Uint32(rest[4*i:]) }
	var entries []indexEntry
	for range count {
		path, _, ended := bytes.Cut(rest[min(fixed, len(rest)):], []byte{0})
		size := (fixed + len(path) + 8) &^ 7
		if !ended || size > len(rest) {
			return nil, errUnusualIndex
		}
		flags := word(15) >> 16
		e := indexEntry{string(path), hex.EncodeToString(rest[40:60]), word(6), flags &^ lengthMask, stamp{word(2), word(3), word(9)}}
		if flags&flagExtended != 0 || int(flags&lengthMask) != min(len(path), lengthMask) || checkTreePath(e.path) != nil {
			return nil, errUnusualIndex
		}
		entries, rest = append(entries, e), rest[size:]
	}
	for len(rest) > 0 { // an extension that begins with a capital may be ignored
		if len(rest) < 8 || rest[0] < 'A' || rest[0] > 'Z' || uint64(word(1)) > uint64(len(rest)-8) {
			return nil, errUnusualIndex
		}
		rest = rest[8+word(1):]
	}
	return entries, nil
}

// encodeIndex writes version 3 of gitformat-index(5).
func encodeIndex(entries []indexEntry, useSHA256 bool) []byte {
	b := append(make([]byte, 0, 128*(len(entries)+1)), "DIRC\x00\x00\x00\x03"...)
	b = binary.BigEndian.AppendUint32(b, uint32(len(entries)))
	for _, e := range entries {
		start := len(b)
		// ctime, mtime, device, inode, mode, user, group, size
		for _, field := range [...]uint32{0, 0, e.stamp.sec, e.stamp.nsec, 0, 0, e.mode, 0, 0, e.stamp.size} {
			b = binary.BigEndian.AppendUint32(b, field)
		}
		b, _ = hex.AppendDecode(b, []byte(e.id)) // checked when it was read
		flags := uint16(e.flags) | uint16(min(len(e.path), lengthMask))
		if extended := uint16(e.flags >> 16); extended != 0 {
			b = binary.BigEndian.AppendUint16(b, flags|flagExtended)
			flags = extended
		}
		b = append(binary.BigEndian.AppendUint16(b, flags), e.path...)
		b = append(b, make([]byte, 8-(len(b)-start)%8)...)
	}
	if useSHA256 {
		sum := sha256.Sum256(b)
		return append(b, sum[:]...)
	}
	sum := sha1.Sum(b)
	return append(b, sum[:]...)
}
