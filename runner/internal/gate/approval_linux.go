package gate

import (
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// inlineOptions gives, for each interpreter, the option letters with which its
// code comes from somewhere else than a file among its arguments.
var inlineOptions = map[string]string{
	"sh": "c", "ash": "c", "dash": "c", "bash": "c", "ksh": "c", "zsh": "c", "fish": "c", "python": "cm", "pypy": "cm",
	"node": "ep", "nodejs": "ep", "bun": "e", "deno": "", "perl": "eE", "ruby": "e", "php": "r", "lua": "e", "tclsh": "", "pwsh": "c",
}

// script returns the file whose code an interpreter is about to read, if any.
func (c Program) script() string {
	if c.Script != "" {
		return c.unclean(c.called)
	}
	args := c.unwrapped()
	for _, name := range []string{c.File, args[0]} {
		letters, known := inlineOptions[strings.TrimRight(path.Base(name), "0123456789.")]
		for _, arg := range args[1:] {
			if !known || len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.ContainsAny(arg[len(arg)-1:], letters) {
				break
			}
			if file := c.unclean(arg); isFile(file) || throughProc(file) {
				return file
			}
		}
	}
	return ""
}

// unclean is like absolute, but leaves ".." to whoever follows the links before it.
func (c Program) unclean(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return c.Dir + "/" + name
}

// words lists the arguments, and the values of those like --name=value.
func (c Program) words() (words []string) {
	for _, arg := range c.Args[1:] {
		_, value, _ := strings.Cut(arg, "=")
		words = append(words, arg, value)
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// namedFiles lists the regular files among the words.
func (c Program) namedFiles() (files []string) {
	for _, word := range c.words() {
		if file := c.unclean(word); isFile(file) {
			files = append(files, file)
		}
	}
	return files
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// throughProc reports whether a path means something else to each process.
func throughProc(file string) bool {
	for link := range osutil.Follow(file, os.Readlink).Links {
		if osutil.Within(link, "/proc") {
			return true
		}
	}
	return false
}

// A pin notices any change to some files or to the ways there, even one that is
// undone. A nil pin is that of files which cannot change.
type pin struct {
	events int   // of inotify
	held   []int // or an overlay could forget the inodes that are watched
}

// pinFiles watches what lies beneath the changeable directories.
func pinFiles(files, changeable []string) (*pin, error) {
	watched := map[string]uint32{}
	for _, file := range files {
		way := osutil.Follow(file, func(step string) (string, error) {
			watched[step] |= unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
			return os.Readlink(step)
		})
		if way.Err != nil {
			return nil, way.Err
		}
		for _, step := range append(slices.Collect(maps.Keys(way.Links)), way.End) {
			watched[step] |= unix.IN_ATTRIB | unix.IN_MODIFY | unix.IN_CLOSE_WRITE
		}
	}
	maps.DeleteFunc(watched, func(name string, _ uint32) bool { return !osutil.WithinAny(name, changeable) })
	if len(watched) == 0 {
		return nil, nil
	}
	events, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &pin{events: events}
	for _, name := range slices.Sorted(maps.Keys(watched)) { // a directory before what is in it
		fd, err := unix.Open(name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == nil {
			p.held = append(p.held, fd)
			_, err = unix.InotifyAddWatch(events, name, watched[name]|unix.IN_DONT_FOLLOW)
		}
		if err != nil {
			p.close()
			return nil, err
		}
	}
	return p, nil
}

func (p *pin) changed() bool {
	if p == nil {
		return false
	}
	pending, err := unix.IoctlGetInt(p.events, unix.TIOCINQ)
	return err != nil || pending > 0
}

func (p *pin) close() {
	if p != nil {
		for _, fd := range append(p.held, p.events) {
			_ = unix.Close(fd)
		}
	}
}

// openForWriting reports whether any process has file open to write. It could
// do that through a mapping, of which inotify says nothing.
func openForWriting(file string) bool {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(fd) // which ends the lease
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

// An Approval ties an answer to the files that its question named.
type Approval struct {
	Program
	files      []string
	filesPin   *pin // until the answer
	scriptFile string
	scriptPin  *pin // for as long as the script runs, since an interpreter reads when it likes
}

// Hold starts to watch the files that the question about c names.
func (g *Gate) Hold(c Program) (a *Approval, err error) {
	a = &Approval{Program: c, files: c.namedFiles(), scriptFile: c.script()}
	if a.scriptFile != "" {
		if throughProc(a.scriptFile) {
			return nil, errors.New("its script is a descriptor or lies behind /proc; name a file")
		}
		a.scriptPin, err = pinFiles([]string{a.scriptFile}, g.changeable)
	}
	if err == nil {
		a.filesPin, err = pinFiles(a.files, g.changeable)
	}
	if err == nil && a.ScriptChanged() {
		err = errors.New("its script is still being written")
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// WatchesScript reports whether the program runs a script that could change.
func (a *Approval) WatchesScript() bool { return a != nil && a.scriptPin != nil }

// HandsOnTo reports whether the next program of the process gets the same script, as from env.
func (a *Approval) HandsOnTo(next Program) bool {
	return a != nil && slices.ContainsFunc(next.words(), func(word string) bool { return next.unclean(word) == a.scriptFile })
}

// ScriptChanged reports whether the script is, or was, another than at the question.
func (a *Approval) ScriptChanged() bool {
	return a.WatchesScript() && (openForWriting(a.scriptFile) || a.scriptPin.changed())
}

// Settle reports whether the question still means what it did. From now on the
// program may change the files that it names, but for its script.
func (a *Approval) Settle() (same bool) {
	same = slices.Equal(a.files, a.namedFiles()) && !a.filesPin.changed() && !a.ScriptChanged()
	a.filesPin.close()
	a.filesPin = nil
	return same
}

// Close ends the watch.
func (a *Approval) Close() {
	if a != nil {
		a.filesPin.close()
		a.scriptPin.close()
	}
}
