package review

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The limits of proofs. One must be short enough to be shown whole, and read.
const (
	MaxProofs     = 10       // of one review
	MaxProofFiles = 10       // that one adds, and that its fix changes
	MaxProofBytes = 16 << 10 // of its files, script and fix together

	maxProofPath = 255
)

// File is a new file that a proof brings.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Test is the part of a proof that is to fail.
type Test struct {
	Files []File `json:"files,omitempty"`
	Run   string `json:"run"` // a script for bash
}

// Proof is a test, and the fix that is to make it pass. It is unchecked.
type Proof struct {
	Test
	// Patch is the fix as a unified diff. Without one, the fix is the finding's
	// Suggestion, which replaces the lines from StartLine to Line of Path.
	Patch           string
	Suggestion      string
	Path            string
	StartLine, Line int
	// Problem says why the rest is missing, if it is.
	Problem string
}

// Verdict is what came of running a proof.
type Verdict string

// The verdicts on a proof.
const (
	Reproduced     Verdict = "reproduced"
	PassesAnyway   Verdict = "passes-anyway"
	FixDoesNotHelp Verdict = "fix-does-not-help"
	NotRun         Verdict = "not-run"
)

// Verdicts lists those above.
func Verdicts() []Verdict { return []Verdict{Reproduced, PassesAnyway, FixDoesNotHelp, NotRun} }

// The verdicts, beside NotRun, on the test of an earlier push's proof.
const (
	StillFails Verdict = "still-fails"
	PassesNow  Verdict = "fixed"
)

// Trial is what the supervisor measured of a proof.
type Trial struct {
	Verdict  Verdict
	Reason   string // for any verdict but Reproduced; it may quote the proof
	Output   string // the end of that of the run which tells most
	Runs     int
	Duration time.Duration
}

// Size is what counts towards MaxProofBytes.
func (p Proof) Size() int {
	size := len(p.Run) + len(p.Patch) + len(p.Suggestion)
	for _, f := range p.Files {
		size += len(f.Path) + len(f.Text)
	}
	return size
}

// CheckSize holds a proof to its limits.
func (p Proof) CheckSize() error {
	switch {
	case len(p.Files) > MaxProofFiles:
		return fmt.Errorf("it has more than %d files", MaxProofFiles)
	case p.Size() > MaxProofBytes:
		return fmt.Errorf("its files, script and fix are larger than %d KiB together", MaxProofBytes>>10)
	}
	return nil
}

// ErrTooManyProofs is why those after the first MaxProofs are not run.
var ErrTooManyProofs = errors.New("a review has too many proofs, and only those of its most severe findings are run")

// CleanProofPath returns the plain form of a path that a proof may write to.
func CleanProofPath(unsafePath string) (string, error) {
	name, parts := path.Clean(unsafePath), strings.Split(unsafePath, "/")
	switch {
	case len(name) > maxProofPath || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", errors.New("one of its paths is too long, or has characters that cannot be shown")
	case !fs.ValidPath(name) || name == "." || slices.Contains(parts, ".."):
		return "", fmt.Errorf("%q is not a relative path inside the workspace", unsafePath)
	case InGit(name):
		return "", fmt.Errorf("%q is git's own", name)
	}
	return name, nil
}

// InGit reports whether a path lies in a .git directory.
func InGit(name string) bool { return strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") }

// ReadProof reads a finding's "proof". One that is malformed has a Problem, and
// does not cost the finding.
func ReadProof(raw json.RawMessage) *Proof {
	if len(raw) == 0 || bytes.Equal(raw, []byte("null")) {
		return nil
	}
	var given struct {
		Files      json.RawMessage
		Run, Patch string
	}
	if err := unmarshal(raw, &given); err != nil {
		return &Proof{Problem: err.Error()}
	}
	files, err := readFiles(given.Files)
	if err != nil {
		return &Proof{Problem: `its files are not of the form {"PATH": "TEXT"}`}
	}
	p := &Proof{Test: Test{Files: files, Run: given.Run}, Patch: given.Patch}
	if err := p.CheckSize(); err != nil {
		return &Proof{Problem: err.Error()}
	}
	return p
}

// readFiles also takes a list, since not every model's tools can have free keys.
func readFiles(raw json.RawMessage) (files []File, err error) {
	var byPath map[string]string
	if len(raw) == 0 || json.Unmarshal(raw, &byPath) == nil {
		for _, name := range slices.Sorted(maps.Keys(byPath)) {
			files = append(files, File{name, byPath[name]})
		}
		return files, nil
	}
	var list []struct{ Path, Text, Content string }
	err = json.Unmarshal(raw, &list)
	for _, f := range list {
		files = append(files, File{f.Path, cmp.Or(f.Text, f.Content)})
	}
	return files, err
}
