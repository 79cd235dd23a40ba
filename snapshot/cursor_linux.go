package snapshot

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// cursor moves among the directories beneath a root, one name at a time and
// never through a link. It keeps the way to its position open, so that in
// sorted order each directory is opened once.
type cursor struct {
	root  fd
	makes bool // whether it makes the directories that are missing
	chmod bool // whether the umask would narrow their mode

	path  string
	names []string
	dirs  []fd
}

// enter returns the directory at path, where "" is the root. The descriptor
// is good until the next call.
func (c *cursor) enter(path string) (fd, error) {
	if path != c.path || path == "" {
		if err := c.move(path); err != nil {
			c.path = ""
			return -1, err
		}
		c.path = path
	}
	return c.top(), nil
}

func (c *cursor) move(path string) error {
	if path == "" {
		c.close()
		return nil
	}
	names := strings.Split(path, "/")
	common := 0
	for common < min(len(names), len(c.names)) && names[common] == c.names[common] {
		common++
	}
	c.leave(common)
	for _, name := range names[common:] {
		dir, err := c.descend(name)
		if err != nil {
			return err
		}
		c.names, c.dirs = append(c.names, name), append(c.dirs, dir)
	}
	return nil
}

func (c *cursor) descend(name string) (fd, error) {
	made := false
	if c.makes {
		err := unix.Mkdirat(int(c.top()), name, 0o755)
		if made = err == nil; !made && !errors.Is(err, unix.EEXIST) {
			return -1, err
		}
	}
	dir, err := c.top().open(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err == nil && made && c.chmod {
		if err = unix.Fchmod(int(dir), 0o755); err != nil {
			dir.close()
		}
	}
	return dir, err
}

func (c *cursor) top() fd {
	if len(c.dirs) == 0 {
		return c.root
	}
	return c.dirs[len(c.dirs)-1]
}

func (c *cursor) leave(depth int) {
	for _, dir := range c.dirs[depth:] {
		dir.close()
	}
	c.names, c.dirs = c.names[:depth], c.dirs[:depth]
}

// close closes all but the root.
func (c *cursor) close() { c.leave(0) }

// splitPath returns a clean path's directory, or "", and its last name.
func splitPath(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

func mkdirBeneath(root, path string) error {
	dir, err := openDir(root)
	if err != nil {
		return err
	}
	defer dir.close()
	c := cursor{root: dir, makes: true, chmod: true}
	defer c.close()
	if _, err = c.enter(path); isAbsent(err) {
		return errors.New("a file or a symbolic link is in the way")
	}
	return err
}
