package snapshot

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// fileTime is the time of every file, 2000-01-01, so that a tree does not show
// when, or in what order, its objects came into the store.
const fileTime = 946684800

// layout is a tree under construction. A new file is written straight into the
// tree and becomes an object only when it is whole, so neither a kill nor a
// full disk can leave half an object.
type layout struct {
	tree, objects fd
	chmod         bool // whether the umask narrows modes
	layOut        bool
	keep          bool // whether the files become objects of a store
	wasEmpty      bool // the store had no object at the start
}

func openLayout(dst *destination) (*layout, error) {
	tree, err := openDir(dst.tree)
	if err != nil {
		return nil, err
	}
	l := &layout{tree: tree, layOut: dst.layOut, keep: dst.store != nil}
	st, err := tree.stat()
	if l.chmod = st.Mode&0o7777 != 0o755; err == nil && l.chmod {
		err = unix.Fchmod(int(tree), 0o755)
	}
	if err == nil && l.keep {
		l.wasEmpty = isEmpty(dst.store.path(objectsDir))
		l.objects, err = openDir(dst.store.path(objectsDir))
	}
	if err != nil {
		tree.close()
		return nil, err
	}
	return l, nil
}

func isEmpty(path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (l *layout) close() {
	if l.tree.close(); l.keep {
		l.objects.close()
	}
}

// writer is one goroutine's share of a layout.
type writer struct {
	objects fd
	keep    bool
	tree    cursor
	buf     []byte
	workDir string           // if no tree is wanted, the writer's own directory
	written map[[8]byte]bool // by the start of their sums; nil unless the store was empty
}

func (l *layout) newWriter() *writer {
	w := &writer{objects: l.objects, keep: l.keep, tree: cursor{root: l.tree, makes: true, chmod: l.chmod}, buf: make([]byte, chunkSize)}
	if !l.layOut {
		w.workDir = rand.Text()
	}
	if l.wasEmpty {
		w.written = map[[8]byte]bool{}
	}
	return w
}

// worthLookingUp spares a new store a failed look-up for each file, a tenth of
// the work. It is only a guess: publish copes with an object that is there.
func (w *writer) worthLookingUp(e *Entry) bool {
	if !w.keep {
		return false
	}
	key := [8]byte(e.Sum[:])
	if w.written == nil || w.written[key] {
		return true
	}
	w.written[key] = true
	return false
}

// place is a name in a directory.
type place struct {
	dir  fd
	name string
}

func (p place) linkTo(to place) error {
	return unix.Linkat(int(p.dir), p.name, int(to.dir), to.name, 0)
}

func (p place) renameTo(to place) error {
	return unix.Renameat(int(p.dir), p.name, int(to.dir), to.name)
}

func (p place) remove() error { return unix.Unlinkat(int(p.dir), p.name, 0) }

// spare returns an unused name beside p.
func (p place) spare() place { return place{p.dir, rand.Text()} }

func (w *writer) placeFor(e *Entry) (place, error) {
	if w.workDir != "" {
		dir, err := w.tree.enter(w.workDir)
		at := place{dir, "object"}
		_ = at.remove() // the one before
		return at, err
	}
	dirPath, name := splitPath(e.Path)
	dir, err := w.tree.enter(dirPath)
	return place{dir, name}, err
}

func (w *writer) putLink(e *Entry) error {
	at, err := w.placeFor(e)
	if err != nil {
		return err
	}
	return unix.Symlinkat(e.Target, int(at.dir), at.name)
}

// putFile links first and compares second, so that what is compared is the
// very file that the tree holds.
func (w *writer) putFile(e *Entry, content []byte) error {
	object, lookUp := place{w.objects, e.objectName()}, w.worthLookingUp(e)
	if lookUp && w.workDir != "" && w.holds(object, e, bytes.NewReader(content)) {
		return nil
	}
	at, err := w.placeFor(e)
	if err != nil {
		return err
	}
	var linkErr error = unix.ENOENT
	if lookUp && w.workDir == "" {
		linkErr = object.linkTo(at)
	}
	if linkErr == nil {
		if w.holds(at, e, bytes.NewReader(content)) {
			return nil
		}
		if err := at.remove(); err != nil {
			return err
		}
	}
	err = w.create(at, e, func(dst io.Writer) error {
		_, err := dst.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	if !errors.Is(linkErr, unix.ENOENT) { // damaged, or out of links
		return replace(object, at)
	}
	return w.publish(at, e)
}

// putStream is for a file whose sum is known only once it is written.
func (w *writer) putStream(e *Entry, copyTo func(io.Writer) error) error {
	at, err := w.placeFor(e)
	if err == nil {
		err = w.create(at, e, copyTo)
	}
	if err != nil {
		return err
	}
	return w.publish(at, e)
}

// publish makes the new file at an object. If there is one already, the tree
// takes that instead if it is sound, and replaces it if not.
func (w *writer) publish(at place, e *Entry) error {
	if !w.keep {
		return nil
	}
	object := place{w.objects, e.objectName()}
	if err := at.linkTo(object); !errors.Is(err, unix.EEXIST) {
		return explainLink(err)
	}
	own, err := at.dir.open(at.name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer own.close()
	if existing := at.spare(); object.linkTo(existing) == nil {
		if w.holds(existing, e, io.NewSectionReader(own, 0, e.Size)) {
			return existing.renameTo(at)
		}
		if err := existing.remove(); err != nil {
			return err
		}
	}
	return replace(object, at)
}

// replace makes object the file at, in one step. Trees that hold the old
// object keep it.
func replace(object, at place) error {
	spare := at.spare()
	if err := at.linkTo(spare); err != nil {
		return explainLink(err)
	}
	return spare.renameTo(object)
}

func explainLink(err error) error {
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EOPNOTSUPP) {
		return errors.New("the store's file system has no hard links; choose a store on a local disk")
	}
	return err
}

func (w *writer) create(at place, e *Entry, copyTo func(io.Writer) error) error {
	file, err := at.dir.open(at.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, e.mode())
	if err != nil {
		return err
	}
	err = copyTo(file)
	if err == nil && w.tree.chmod {
		err = unix.Fchmod(int(file), e.mode())
	}
	if closeErr := unix.Close(int(file)); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(int(at.dir), at.name, []unix.Timespec{{Sec: fileTime}, {Sec: fileTime}}, unix.AT_SYMLINK_NOFOLLOW)
}

// holds reports whether the file at is a sound object for e, whose content is
// want. Comparing is as sure as hashing again, and much faster.
func (w *writer) holds(at place, e *Entry, want io.Reader) bool {
	file, err := openObject(at, e)
	if err != nil {
		return false
	}
	defer file.close()
	for offset := int64(0); offset < e.Size; {
		n := min(int64(len(w.buf)/2), e.Size-offset)
		ours, theirs := w.buf[:n], w.buf[n:2*n]
		_, wantErr := io.ReadFull(want, ours)
		if _, err := file.ReadAt(theirs, offset); err != nil || wantErr != nil || !bytes.Equal(ours, theirs) {
			return false
		}
		offset += n
	}
	return true
}
