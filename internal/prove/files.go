package prove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/review"
)

// maxFixedBytes bounds a file that a fix changes.
const maxFixedBytes = 4 << 20

// file is what a run finds at a path.
type file struct {
	path string
	text string
	mode fs.FileMode // 0 if there is to be no file
}

// unfit is why a proof gives no evidence. Unlike other errors, it costs only the proof.
type unfit string

func (u unfit) Error() string { return string(u) }

func unfitf(format string, args ...any) error { return unfit(fmt.Sprintf(format, args...)) }

// testFiles checks a test, and returns the files that it adds.
func testFiles(t review.Test) (files []file, err error) {
	if strings.TrimSpace(t.Run) == "" || strings.ContainsRune(t.Run, 0) {
		return nil, unfit("it has no script to run")
	}
	for _, f := range t.Files {
		added := file{text: f.Text, mode: 0o644}
		if strings.HasPrefix(f.Text, "#!") {
			added.mode = 0o755
		}
		if added.path, err = review.CleanProofPath(f.Path); err != nil {
			return nil, unfit(err.Error())
		} else if overlaps(files, added.path) {
			return nil, unfitf("two of its files clash at %q", added.path)
		}
		files = append(files, added)
	}
	return files, nil
}

// overlaps reports whether name is one of the files, or lies above or beneath one.
func overlaps(files []file, name string) bool {
	return slices.ContainsFunc(files, func(f file) bool {
		return strings.HasPrefix(f.path+"/", name+"/") || strings.HasPrefix(name, f.path+"/")
	})
}

// fixFiles returns the files that a proof's fix touches, as they are and as it leaves them.
func (p *Prover) fixFiles(ctx context.Context, proof review.Proof, test []file) (before, after []file, err error) {
	edits, err := p.edits(ctx, proof)
	if err != nil {
		return nil, nil, err
	}
	tree, err := os.OpenRoot(p.View.Tree)
	if err != nil {
		return nil, nil, err
	}
	defer tree.Close()
	for _, e := range edits {
		name, err := review.CleanProofPath(e.Path)
		switch {
		case err != nil:
			return nil, nil, unfitf("in its fix, %v", err)
		case overlaps(test, name):
			return nil, nil, unfitf("its fix touches its own file %q", name)
		case overlaps(before, name):
			return nil, nil, unfitf("its fix names %q twice", name)
		}
		was, err := readFile(tree, name)
		if err != nil {
			return nil, nil, err
		}
		now, err := e.apply(was, proof)
		if err != nil {
			return nil, nil, unfitf("its fix does not fit %q: %v", name, err)
		}
		before, after = append(before, was), append(after, now)
	}
	return before, after, nil
}

func (p *Prover) edits(ctx context.Context, proof review.Proof) ([]edit, error) {
	switch {
	case proof.Patch == "" && proof.Suggestion == "":
		return nil, unfit("it has no fix: neither a suggestion for lines of the new file nor a patch")
	case proof.Patch == "":
		return []edit{{Path: proof.Path}}, nil
	}
	read, err := patchTask.Run(ctx, p.Parser, proof.Patch)
	switch {
	case err != nil:
		return nil, err
	case read.Problem != "":
		return nil, unfit(read.Problem)
	case len(read.Edits) > review.MaxProofFiles:
		return nil, unfitf("its patch changes more than %d files", review.MaxProofFiles)
	}
	return read.Edits, nil
}

func (e edit) apply(was file, proof review.Proof) (now file, err error) {
	now = file{path: was.path, mode: cmp.Or(e.Mode, was.mode)&0o111 | 0o644}
	switch {
	case e.Create && was.mode != 0:
		return now, errors.New("it exists already")
	case !e.Create && was.mode == 0:
		return now, errors.New("the snapshot has no such file")
	case proof.Patch == "":
		now.text, err = applySuggestion(was.text, cmp.Or(proof.StartLine, proof.Line), proof.Line, proof.Suggestion)
		return now, err
	}
	if now.text, err = applyHunks(was.text, e.Hunks); e.Delete {
		now = file{path: was.path}
	}
	return now, err
}

// readFile returns the regular file at name, or with a mode of 0 its absence.
func readFile(root *os.Root, name string) (file, error) {
	info, err := statPlain(root, name)
	if info == nil {
		return file{path: name}, err
	} else if info.Size() > maxFixedBytes {
		return file{}, unfitf("%q is larger than %d MiB", name, maxFixedBytes>>20)
	}
	data, err := root.ReadFile(name)
	if err != nil {
		return file{}, unfitf("%q cannot be read", name)
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	return file{name, string(data), mode}, nil
}

// statPlain follows no link, so that a path means the one file that it names.
// It returns nil if there is none.
func statPlain(root *os.Root, name string) (info fs.FileInfo, err error) {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '/' {
			continue
		}
		switch info, err = root.Lstat(name[:end]); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil || end < len(name) && !info.IsDir():
			return nil, unfitf("%q is a link, or no directory", name[:end])
		}
	}
	if !info.Mode().IsRegular() {
		return nil, unfitf("%q is a link, a directory or a special file", name)
	}
	return info, nil
}
