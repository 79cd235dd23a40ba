package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

// How many files GitHub lists at most.
const (
	maxPullFiles     = 3000
	maxComparedFiles = 300
)

// changedFile is an entry in GitHub's list of a change's files.
type changedFile struct {
	Filename, Status, Patch string
	PreviousFilename        string `json:"previous_filename"`
	Changes                 int
}

func (c *client) comparison(pull *forge.Pull) string {
	return c.path("/compare/%s...%s", pull.Base.SHA, pull.Head.SHA)
}

func (c *client) Diff(ctx context.Context, pull *forge.Pull) (forge.Diff, error) {
	const doing = "reading the pull request's diff"
	var text bytes.Buffer
	_, err := c.reader.Call(ctx, http.MethodGet, c.comparison(pull), nil, &text, func(r *http.Request) { r.Header.Set("Accept", "application/vnd.github.v3.diff") })
	if err == nil {
		return forge.Diff{Text: text.Bytes()}, nil
	}
	// Too large (406, 422, or a 5xx for taking too long), or the token cannot read contents.
	if status := rest.StatusOf(err); status == http.StatusUnauthorized || status == 0 && !errors.Is(err, forge.ErrUncertain) {
		return forge.Diff{}, rest.Failure(doing, err)
	}
	files, limit, err := c.changedFiles(ctx, pull)
	if err != nil {
		return forge.Diff{}, rest.Failure(doing, err)
	}
	var out strings.Builder
	var cuts []string
	withoutPatch := 0
	for _, f := range files {
		out.WriteString(fileDiff(f))
		if f.Patch == "" && (f.Changes > 0 || f.Status != "renamed") {
			withoutPatch++
		}
	}
	if len(files) >= limit {
		cuts = append(cuts, fmt.Sprintf("GitHub lists only the first %d files", limit))
	}
	if withoutPatch > 0 {
		cuts = append(cuts, fmt.Sprintf("GitHub gives no lines for %d large, binary or empty files", withoutPatch))
	}
	if cut := strings.Join(cuts, "; "); cut != "" {
		return forge.Diff{Text: []byte("This diff is incomplete: " + cut + ".\n\n" + out.String()), Cut: cut}, nil
	}
	return forge.Diff{Text: []byte(out.String())}, nil
}

// changedFiles lists what the pinned head changes, and the most that such a list holds.
func (c *client) changedFiles(ctx context.Context, pull *forge.Pull) (files []changedFile, limit int, err error) {
	if files, err = rest.List[changedFile](ctx, c.reader, c.path("/pulls/%d/files", pull.Number)); err != nil {
		return nil, 0, err
	}
	// That list is of whichever head is current, so ask afterwards which that is.
	if now, err := c.pullRequest(ctx, pull.Number); err != nil || now.Head.SHA == pull.Head.SHA {
		return files, maxPullFiles, err
	}
	compared, err := rest.Get[struct{ Files []changedFile }](ctx, c.reader, c.comparison(pull))
	return compared.Files, maxComparedFiles, err
}

// fileDiff gives a listed file's patch git's header. The list has no modes.
func fileDiff(f changedFile) string {
	header := gitdiff.File{OldName: cmp.Or(f.PreviousFilename, f.Filename), NewName: f.Filename}
	switch f.Status {
	case "added":
		header.IsNew, header.OldName, header.NewMode = true, "", 0o100644
	case "removed":
		header.IsDelete, header.NewName, header.OldMode = true, "", 0o100644
	case "renamed":
		header.IsRename = true
	case "copied":
		header.IsCopy = true
	}
	header.TextFragments = hunks(f)
	return header.String()
}

// hunks parses a listed file's patch. One that cannot be parsed has none.
func hunks(f changedFile) []*gitdiff.TextFragment {
	files, _, err := gitdiff.Parse(strings.NewReader("--- a\n+++ a\n" + strings.TrimSuffix(f.Patch, "\n") + "\n"))
	if err != nil || len(files) != 1 {
		return nil
	}
	return files[0].TextFragments
}
