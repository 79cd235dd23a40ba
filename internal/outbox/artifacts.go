package outbox

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"unicode"

	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

const (
	maxArtifactBytes = 32 << 20
	maxArtifactTotal = 128 << 20
	maxNameBytes     = 255
	maxPathBytes     = 1024
)

// artifact is a redacted file, named beneath files/.
type artifact struct {
	name redact.Text
	data []byte
}

// collector walks files/.
type collector struct {
	*inspection
	root    *os.Root
	entries int   // how many more may be looked at
	room    int64 // how many more bytes may be read
	isDir   map[string]bool
	found   []artifact
}

func (in *inspection) artifacts(root *os.Root, dir string) []artifact {
	if dir == "" {
		return nil
	}
	c := &collector{inspection: in, root: root, entries: maxEntries, room: maxArtifactTotal, isDir: map[string]bool{}}
	c.walk(dir)
	return c.found
}

func (c *collector) walk(dir string) {
	names, err := list(c.root, dir, c.entries)
	if errors.Is(err, textfile.ErrTooLarge) {
		c.omit(dir, "%s/ may hold at most %d files and directories", filesDir, maxEntries)
	} else if err != nil {
		c.omit(dir, "%v", err)
	}
	c.entries -= len(names)
	for _, name := range names {
		if c.fail(c.ctx.Err()); c.err != nil {
			return
		}
		name = dir + "/" + name
		if info, err := c.root.Lstat(name); err == nil && info.IsDir() && len(name) < maxPathBytes {
			c.walk(name)
		} else if err := c.collect(name); err != nil {
			c.omit(name, "%v", err)
		}
	}
}

func (c *collector) collect(source string) error {
	_, beneath, _ := strings.Cut(source, "/")
	return c.collectAs(source, beneath)
}

func (c *collector) collectAs(source, beneath string) error {
	name, nameErr := c.safeName(beneath)
	data, err := readFile(c.root, source, min(maxArtifactBytes, c.room))
	if errors.Is(err, textfile.ErrTooLarge) {
		return errors.New("an artifact may have at most 32 MiB, and all together 128 MiB")
	} else if err != nil {
		return err
	}
	c.room -= int64(len(data))

	redacted, found, err := scan.Content(cmp.Or(c.WithMasks, c.Redactor), c.unpack, beneath, data)
	for _, f := range found {
		c.record(source, f.Finding)
	}
	if err != nil {
		return errors.New("it could not be scanned: " + err.Error())
	}
	if nameErr != nil {
		return nameErr
	}
	if !c.claim(name.String()) {
		return errors.New("its name, once made safe, is another artifact's")
	}
	c.pass(name.String())
	c.found = append(c.found, artifact{name, redacted})
	return nil
}

// safeName redacts a name, and replaces the characters that actions/upload-artifact
// refuses or that would act on a terminal.
func (c *collector) safeName(name string) (redact.Text, error) {
	const where = "the name of an artifact"
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`":<>|*?\`, r) {
			return '_'
		}
		return r
	}, c.redact(where, c.masked(where, name)).String())
	safe := c.redact(where, name)
	if safe.String() != name {
		return safe, errors.New("its name could not be made safe")
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case len(part) > maxNameBytes || len(name) > maxPathBytes:
			return safe, errors.New("its name is too long")
		case strings.EqualFold(part, ".git"):
			return safe, errors.New("git would take its directory for a repository, and run what that configures")
		}
	}
	return safe, nil
}

// claim reserves a name, unless it or a directory above it is in the way of
// an earlier one.
func (c *collector) claim(name string) bool {
	if _, taken := c.isDir[name]; taken {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if isDir, taken := c.isDir[dir]; taken && !isDir {
			return false
		}
		c.isDir[dir] = true
	}
	c.isDir[name] = false
	return true
}
