package channel

import (
	"io"
	"io/fs"
	"os"
	"path"
)

// SendFiles sends all that is in root, which nobody is changing. A special file
// arrives as a link to nowhere, which a reader refuses likewise.
func (c *Conn) SendFiles(root *os.Root) error { return c.sendDir(root, ".") }

// sendDir takes any name, which fs.WalkDir does not.
func (c *Conn) sendDir(root *os.Root, name string) error {
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	entries, err := dir.Readdirnames(-1)
	dir.Close()
	for i := 0; i < len(entries) && err == nil; i++ {
		err = c.sendEntry(root, path.Join(name, entries[i]))
	}
	return err
}

func (c *Conn) sendEntry(root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err == nil {
		err = c.Send(Frame{Kind: Entry, ID: uint64(info.Mode()), Data: name})
	}
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return c.sendDir(root, name)
	case !info.Mode().IsRegular():
		target, _ := root.Readlink(name)
		return c.Send(Frame{Kind: Content, Data: target})
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(contentWriter{c}, file)
	return err
}

type contentWriter struct{ *Conn }

func (w contentWriter) Write(p []byte) (int, error) {
	return len(p), w.Send(Frame{Kind: Content, Data: string(p)})
}

// Files writes what SendFiles sent beneath Root, which no name or link leads out of.
type Files struct {
	Root *os.Root
	// Own is called for each file that is made, if it is set.
	Own func(name string) error

	file *os.File // that Content goes into
	link string   // or that it makes
}

// Handle takes a frame of the kind Entry or Content.
func (r *Files) Handle(f Frame) (err error) {
	if r.Root == nil {
		return ErrProtocol
	}
	if f.Kind == Entry {
		return r.begin(f.Data, fs.FileMode(f.ID))
	}
	switch {
	case r.file != nil:
		_, err = r.file.WriteString(f.Data)
	case r.link != "" && f.Data == "":
		err = r.Root.Symlink("a special file", r.link)
	case r.link != "":
		err = r.Root.Symlink(f.Data, r.link)
	default:
		err = ErrProtocol
	}
	return err
}

func (r *Files) begin(name string, mode fs.FileMode) (err error) {
	r.file.Close()
	r.file, r.link = nil, ""
	if info, err := r.Root.Lstat(name); err == nil && info.IsDir() && mode.IsDir() {
		return nil // the caller made it, and it may be another user's
	} else if err == nil {
		_ = r.Root.RemoveAll(name) // if that fails, so does what follows
	}
	switch {
	case mode.IsDir():
		err = r.Root.Mkdir(name, mode.Perm()|0o700)
	case mode.IsRegular():
		r.file, err = r.Root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()|0o600)
	default:
		r.link = name
		return nil
	}
	if err == nil && r.Own != nil {
		err = r.Own(name)
	}
	return err
}
