package prove

import (
	"cmp"
	"io/fs"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/inspect"
)

// Tasks returns the parsing that proofs need, for a confined child to do.
func Tasks() inspect.Tasks { return inspect.Tasks{patchTask} }

var patchTask = inspect.Task[string, patch]{Name: "reads a proof's patch", Do: readPatch}

// patch is a unified diff, taken apart.
type patch struct {
	Edits   []edit
	Problem string
}

// edit is a patch's part for one file.
type edit struct {
	Path           string
	Create, Delete bool
	Mode           fs.FileMode // 0 leaves it as it is
	Hunks          []hunk
}

// hunk replaces the lines Old, which are expected after so many others, by New.
type hunk struct {
	After    int
	Old, New []string
}

func readPatch(text string) (p patch) {
	files, _, err := gitdiff.Parse(strings.NewReader(strings.TrimSuffix(text, "\n") + "\n"))
	if err != nil || len(files) == 0 {
		return patch{Problem: `its patch is not a unified diff; make it with "git diff"`}
	}
	const regular, typeBits = 0o100000, 0o170000
	for _, f := range files {
		if f.IsBinary || f.IsRename || f.IsCopy || f.NewMode != 0 && f.NewMode&typeBits != regular {
			return patch{Problem: "its patch does more than change, add and delete text files"}
		}
		e := edit{Path: cmp.Or(f.NewName, f.OldName), Create: f.IsNew, Delete: f.IsDelete, Mode: f.NewMode.Perm()}
		// The library takes the prefixes off only beneath git's own header.
		if !strings.Contains(text, "diff --git ") && (strings.HasPrefix(e.Path, "a/") || strings.HasPrefix(e.Path, "b/")) &&
			(f.IsNew || f.IsDelete || strings.Contains(text, "--- a/"+e.Path[2:]) && strings.Contains(text, "+++ b/"+e.Path[2:])) {
			e.Path = e.Path[2:]
		}
		for _, fragment := range f.TextFragments {
			e.Hunks = append(e.Hunks, hunkOf(fragment))
		}
		p.Edits = append(p.Edits, e)
	}
	return p
}

func hunkOf(fragment *gitdiff.TextFragment) (h hunk) {
	for _, line := range fragment.Lines {
		if line.Old() {
			h.Old = append(h.Old, line.Line)
		}
		if line.New() {
			h.New = append(h.New, line.Line)
		}
	}
	if h.After = int(fragment.OldPosition); len(h.Old) > 0 {
		h.After--
	}
	return h
}
