//go:build unix

package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fumehood/fumehood/runner"
)

const workDirPrefix = "fumehood-run-"

// workDir is a run's private directory. Its lock ends with the process, however
// that ends, so the next run can tell what a killed one left, and clear it.
type workDir struct {
	path string
	lock *os.File
}

func newWorkDir(parent string) (*workDir, error) {
	clearAbandoned(parent)
	for {
		path, err := os.MkdirTemp(parent, workDirPrefix)
		if err != nil {
			return nil, fmt.Errorf("making a temporary directory: %w; point TMPDIR at one that has room", err)
		}
		lock, err := lockDir(path)
		if err == nil {
			return &workDir{path, lock}, nil
		}
		// Another run may take a new directory for abandoned before it is locked.
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("locking %s: %w; point TMPDIR at a local disk", path, err), os.Remove(path))
		}
	}
}

func (w *workDir) remove() error {
	defer w.lock.Close()
	return runner.RemoveKept(w.path) // a killed run's set-up may have closed directories there
}

func clearAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // if this fails, so does what comes next
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), workDirPrefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		if lock, err := lockDir(path); err == nil {
			_ = (&workDir{path, lock}).remove() // the next run tries again
		}
	}
}

// lockDir locks a directory of this user's, if no one else has.
func lockDir(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		err = syscall.Lstat(path, &stat)
	}
	if err == nil && int(stat.Uid) != os.Geteuid() {
		err = os.ErrPermission
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
