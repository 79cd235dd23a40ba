package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	api "github.com/google/go-github/v62/github"
)

// How many files GitHub lists at most.
const (
	maxPullFiles     = 3000
	maxComparedFiles = 300
)

// Diff is a pull request's change as GitHub gives it.
type Diff struct {
	Text []byte // if Cut is set, it begins with a line that says so
	Cut  string // what GitHub's limits left out; empty if nothing
}

// Diff returns the change from the merge base to the pinned head, whatever has
// been pushed since.
func (c *Client) Diff(ctx context.Context, pull *Pull) (Diff, error) {
	const doing = "reading the pull request's diff"
	text, _, err := c.api.Repositories.CompareCommitsRaw(ctx, c.owner, c.name, pull.Base.SHA, pull.Head.SHA, api.RawOptions{Type: api.Diff})
	if err == nil {
		return Diff{Text: []byte(text)}, nil
	}
	// Too large (406, 422, or a 5xx for taking too long), or the token cannot read contents.
	if status := statusOf(err); status == http.StatusUnauthorized || status == 0 && !isUncertain(err) {
		return Diff{}, failure(doing, err)
	}
	files, limit, err := c.changedFiles(ctx, pull)
	if err != nil {
		return Diff{}, failure(doing, err)
	}
	var out strings.Builder
	var cuts []string
	withoutPatch := 0
	for _, f := range files {
		out.WriteString(fileDiff(f))
		if f.GetPatch() == "" && (f.GetChanges() > 0 || f.GetStatus() != "renamed") {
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
		return Diff{Text: []byte("This diff is incomplete: " + cut + ".\n\n" + out.String()), Cut: cut}, nil
	}
	return Diff{Text: []byte(out.String())}, nil
}

// changedFiles lists what the pinned head changes, and the most that such a list holds.
func (c *Client) changedFiles(ctx context.Context, pull *Pull) (files []*api.CommitFile, limit int, err error) {
	files, err = all(func(page api.ListOptions) ([]*api.CommitFile, *api.Response, error) {
		return c.api.PullRequests.ListFiles(ctx, c.owner, c.name, pull.Number, &page)
	})
	if err != nil {
		return nil, 0, err
	}
	// That list is of whichever head is current, so ask afterwards which that is.
	if head, err := c.currentHead(ctx, pull); err != nil || head == pull.Head.SHA {
		return files, maxPullFiles, err
	}
	comparison, _, err := c.api.Repositories.CompareCommits(ctx, c.owner, c.name, pull.Base.SHA, pull.Head.SHA, nil)
	if err != nil {
		return nil, 0, err
	}
	return comparison.Files, maxComparedFiles, nil
}

// fileDiff gives a listed file's patch git's header. The list has no modes.
func fileDiff(f *api.CommitFile) string {
	header := gitdiff.File{OldName: cmp.Or(f.GetPreviousFilename(), f.GetFilename()), NewName: f.GetFilename()}
	switch f.GetStatus() {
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
func hunks(f *api.CommitFile) []*gitdiff.TextFragment {
	files, _, err := gitdiff.Parse(strings.NewReader("--- a\n+++ a\n" + strings.TrimSuffix(f.GetPatch(), "\n") + "\n"))
	if err != nil || len(files) != 1 {
		return nil
	}
	return files[0].TextFragments
}
