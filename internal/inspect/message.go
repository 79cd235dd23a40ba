package inspect

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// The limits of a message.
const (
	maxValue = 32 << 20
	MaxBulk  = 256 << 20
)

var errTooLarge = errors.New("a message is too large")

// Message is a task's input or output. On the wire, each part follows its length.
type Message struct {
	Value []byte // JSON
	Bulk  []byte
}

func readMessage(r io.Reader) (m Message, err error) {
	if m.Value, err = readPart(r, maxValue); err == nil {
		m.Bulk, err = readPart(r, MaxBulk)
	}
	return m, err
}

func readPart(r io.Reader, limit uint64) ([]byte, error) {
	var size uint64
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	} else if size > limit {
		return nil, errTooLarge
	}
	part := make([]byte, size)
	_, err := io.ReadFull(r, part)
	return part, err
}

// writeParts makes one write of all but large parts, since each wakes another process.
func writeParts(w io.Writer, parts ...[]byte) error {
	out := bufio.NewWriter(w)
	for _, part := range parts {
		_, _ = out.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part)))) // Flush reports it
		_, _ = out.Write(part)
	}
	return out.Flush()
}
