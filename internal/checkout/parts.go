package checkout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fumehood/fumehood/internal/textfile"
)

// Part reads the diff of f, one of the change's files, with its header.
func (c *Change) Part(f ChangedFile) (string, error) {
	var part strings.Builder
	err := c.copyPart(&part, f)
	return part.String(), err
}

func (c *Change) copyPart(dst io.Writer, f ChangedFile) error {
	diff, err := os.Open(c.Diff)
	if err != nil {
		return err
	}
	defer diff.Close()
	_, err = io.Copy(dst, io.NewSectionReader(diff, f.offset, f.size))
	return err
}

// Selection chooses among the changed files. A glob that matches a directory
// matches all that is in it.
type Selection struct {
	Paths     []string // all files if there is none
	Ignore    []string
	Generated map[string]bool
}

func (s Selection) reason(name string) Reason {
	matches := func(glob string) bool {
		glob = strings.TrimPrefix(path.Clean(glob), "/")
		return glob == "." || doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	}
	switch {
	case len(s.Paths) > 0 && !slices.ContainsFunc(s.Paths, matches):
		return NotInPath
	case slices.ContainsFunc(s.Ignore, matches):
		return Ignored
	case s.Generated[name]:
		return Generated
	}
	return ""
}

// Narrow takes the files that s does not choose out of the change and its diff.
// A renamed file stays if either name is chosen, so that none escapes by moving.
func (c *Change) Narrow(s Selection) error {
	var kept []ChangedFile
	c.LeftOut = map[Reason][]string{}
	for _, f := range c.Files {
		if reason := s.reason(f.Path); reason != "" && s.reason(cmp.Or(f.OldPath, f.Path)) != "" {
			c.LeftOut[reason] = append(c.LeftOut[reason], f.Path)
		} else {
			kept = append(kept, f)
		}
	}
	if len(c.LeftOut) == 0 {
		return nil
	}
	out, err := createReadable(c.Diff + ".new")
	if err != nil {
		return err
	}
	offset := c.Files[0].offset // a remark may come first
	err = c.copyPart(out, ChangedFile{size: offset})
	for i := 0; i < len(kept) && err == nil; i++ {
		err = c.copyPart(out, kept[i])
		kept[i].offset, offset = offset, offset+kept[i].size
	}
	if err = errors.Join(err, out.Close()); err != nil {
		return err
	}
	c.Files = kept
	return os.Rename(out.Name(), c.Diff)
}

// WriteParts makes dir, and writes there each file's diff and index.txt, which
// lists them. An agent's tools refuse to open one large diff.
func (c *Change) WriteParts(dir string) error {
	if err := mkdirReadable(dir); err != nil {
		return err
	}
	var index bytes.Buffer
	for i, f := range c.Files {
		name := fmt.Sprintf("%d.diff", i+1)
		out, err := createReadable(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := errors.Join(c.copyPart(out, f), out.Close()); err != nil {
			return err
		}
		fmt.Fprintf(&index, "%s\t%s\t+%d -%d\t%s", name, f.Status, f.Added, f.Removed, textfile.Words([]string{f.Path}))
		if f.OldPath != "" {
			fmt.Fprintf(&index, "\tfrom %s", textfile.Words([]string{f.OldPath}))
		}
		if f.Hidden != "" {
			fmt.Fprintf(&index, "\tnot shown: %s", f.Hidden)
		}
		index.WriteByte('\n')
	}
	return writeReadable(filepath.Join(dir, "index.txt"), index.Bytes())
}
