package fakegithub

import (
	"io"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const (
	maxDiffFiles   = 300
	maxDiffLines   = 20_000
	maxListedFiles = 3000
	maxPatchLines  = 3000 // GitHub leaves out a large patch; it does not publish the threshold
)

func wantsDiff(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return strings.HasSuffix(accept, ".diff") || strings.HasSuffix(accept, ".patch")
}

// diff, like GitHub's, has no lines of a huge file.
func (s *Server) diff(base, head string) (string, error) {
	return s.git("-c", "core.bigFileThreshold=2m", "diff", "--find-renames", "--end-of-options", base+"..."+head, "--")
}

// changes returns the files that head changes since its merge base with base.
func (s *Server) changes(base, head string) []*gitdiff.File {
	text, err := s.diff(base, head)
	if err != nil {
		s.t.Errorf("fakegithub: git diff: %v", err)
	}
	files, _, err := gitdiff.Parse(strings.NewReader(text))
	if err != nil {
		s.t.Errorf("fakegithub: %v", err)
	}
	return files
}

func (s *Server) replyDiff(c call, base, head string) {
	text, err := s.diff(base, head)
	tooLarge := object{"resource": "PullRequest", "field": "diff", "code": "too_large"}
	switch {
	case err != nil:
		fail(c.w, http.StatusNotFound, "Not Found")
	case strings.Count("\n"+text, "\ndiff --git ") > maxDiffFiles:
		fail(c.w, http.StatusNotAcceptable, "Sorry, the diff exceeded the maximum number of files (300).", tooLarge)
	case strings.Count(text, "\n") > maxDiffLines:
		fail(c.w, http.StatusNotAcceptable, "Sorry, the diff exceeded the maximum number of lines (20000)", tooLarge)
	default:
		c.w.Header().Set("Content-Type", "application/vnd.github.diff; charset=utf-8")
		_, _ = io.WriteString(c.w, text)
	}
}

func (s *Server) compare(c call) {
	base, head, _ := strings.Cut(c.r.PathValue("range"), "...")
	mergeBase, err := s.git("merge-base", "--end-of-options", base, head)
	switch {
	case err != nil:
		fail(c.w, http.StatusNotFound, "Not Found")
	case wantsDiff(c.r):
		s.replyDiff(c, base, head)
	default:
		reply(c.w, http.StatusOK, object{
			"merge_base_commit": object{"sha": strings.TrimSpace(mergeBase)},
			"files":             filesJSON(s.changes(base, head), maxDiffFiles),
		})
	}
}

func pathOf(f *gitdiff.File) string {
	if f.IsDelete {
		return f.OldName
	}
	return f.NewName
}

func filesJSON(files []*gitdiff.File, limit int) []object {
	list := []object{}
	for _, f := range files[:min(len(files), limit)] {
		file := object{"filename": pathOf(f), "status": "modified"}
		switch {
		case f.IsNew:
			file["status"] = "added"
		case f.IsDelete:
			file["status"] = "removed"
		case f.IsRename:
			file["status"], file["previous_filename"] = "renamed", f.OldName
		}
		var patch strings.Builder
		var added, deleted int64
		for _, hunk := range f.TextFragments {
			patch.WriteString(hunk.String())
			added, deleted = added+hunk.LinesAdded, deleted+hunk.LinesDeleted
		}
		file["additions"], file["deletions"], file["changes"] = added, deleted, added+deleted
		if patch.Len() > 0 && added+deleted <= maxPatchLines {
			file["patch"] = strings.TrimSuffix(patch.String(), "\n")
		}
		list = append(list, file)
	}
	return list
}
