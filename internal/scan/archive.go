package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// ErrExpands reports an archive that is too large once it is opened.
var ErrExpands = errors.New("it expands to more than is scanned in one file; unpack it first")

var errTooMany = fmt.Errorf("it has more than %d members; unpack it first", MaxMembers)

// smallMember is the size up to which members are redacted beside one another.
// A larger one has all cores to itself.
const smallMember = 256 << 10

// expanding counts what is read against the room of a pass.
type expanding struct {
	io.Reader
	*pass
}

// Read fills b, since small pieces are not worth sharing out among cores.
func (e expanding) Read(b []byte) (n int, err error) {
	for more := 0; n < len(b) && err == nil; n += more {
		more, err = e.Reader.Read(b[n:])
	}
	if e.room -= int64(n); e.room < 0 {
		return 0, ErrExpands
	} else if e.ctx.Err() != nil {
		return 0, errInterrupted
	}
	return n, err
}

// archive writes an archive anew, of its members once they are redacted.
func (p *pass) archive(dst io.Writer, src io.Reader, format Format, name string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("archives are nested more than %d deep; unpack the outer ones first", maxDepth)
	}
	if dst != io.Discard && !format.canWrite() {
		if err := p.archive(io.Discard, src, format, name, depth); err != nil {
			return err
		}
		return fmt.Errorf("it is packed with %s, which can be scanned but not written; unpack it first", format)
	}
	deflating := p.queue(2)
	defer func() { _ = deflating.wait() }() // after an error, nothing may go on writing
	out, err := p.newPacker(format, dst, deflating)
	if err != nil {
		return err
	}
	var start bytes.Buffer
	jobs := p.queue(4)
	err = p.unpack(format, src, p.room, func(m Member, content io.Reader) error {
		content = expanding{content, p}
		if !format.hasMembers() {
			p.label(m.Remarks, name) // reported, and left out
			return out.add(m, func(w io.Writer) error { return p.copy(w, content, contentName(name), depth) })
		}
		if !m.Surplus {
			if p.entries--; p.entries < 0 {
				return errTooMany
			}
		}
		start.Reset()
		_, err := io.CopyN(&start, content, smallMember)
		if inner, _ := formatOf(start.Bytes()); errors.Is(err, io.EOF) && inner.isText() {
			return p.memberAside(jobs, out, m, bytes.Clone(start.Bytes()), name, dst == io.Discard)
		} else if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%q: %w", m.Name, err)
		} else if err := jobs.wait(); err != nil {
			return err
		}
		return p.member(out, m, io.MultiReader(&start, content), name, depth)
	})
	if earlier := jobs.wait(); earlier != nil {
		return earlier
	} else if err != nil {
		return err
	}
	return out.finish()
}

// member redacts one member of the archive at name.
func (p *pass) member(out packer, m Member, content io.Reader, name string, depth int) error {
	p.label(m.Remarks, name) // reported, and left out
	if m.Surplus {
		return p.text(io.Discard, content, name)
	}
	written := m
	written.Name, written.Link = p.label(m.Name, name), p.label(m.Link, name)
	if err := out.add(written, func(w io.Writer) error { return p.copy(w, content, name+"!"+m.Name, depth) }); err != nil {
		return fmt.Errorf("%q: %w", m.Name, err)
	}
	return nil
}

// memberAside is member as a job, for a text that is in memory.
func (p *pass) memberAside(jobs *queue, out packer, m Member, text []byte, name string, discard bool) error {
	return jobs.add(func(t *turn) {
		later := packer{add: func(m Member, fill func(io.Writer) error) error {
			if discard {
				return fill(io.Discard)
			}
			redacted := bytes.NewBuffer(make([]byte, 0, len(text)))
			err := fill(redacted)
			if err == nil {
				t.do(func() error { return out.add(m, func(w io.Writer) error { _, err := redacted.WriteTo(w); return err }) })
			}
			return err
		}}
		err := (&pass{Scanner: p.inTurn(t)}).member(later, m, bytes.NewReader(text), name, 0)
		t.do(func() error { return err })
	})
}
