package session

import (
	"fmt"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/review/coverage"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// maxReportedPaths, in bytes, keeps report.json small enough to be read back.
const maxReportedPaths = 256 << 10

// measure finds the changed files that no model was shown, and puts them on record.
func (s *session) measure(sent *coverage.Sent) (*coverage.Result, error) {
	change := s.subject.Change
	result, report := &coverage.Result{Changed: len(change.Files)}, &audit.Coverage[redact.Text]{Changed: len(change.Files)}
	size := 0
	for _, f := range change.Files {
		shown, lines := 0, 0
		if f.Hidden == "" {
			part, err := change.Part(f)
			if err != nil {
				return nil, fmt.Errorf("reading the diff: %w", err)
			}
			if shown, lines = sent.Count(f.Path, part); shown == lines {
				result.Shown++
				continue
			}
		}
		result.Unread = append(result.Unread, f.Path)
		if size += len(f.Path) + 32; size <= maxReportedPaths {
			report.Unread = append(report.Unread, audit.UnreadFile[redact.Text]{Path: s.rec.Text(f.Path), Lines: lines, Shown: shown, Hidden: s.rec.Text(string(f.Hidden))})
		}
	}
	report.Shown, s.rec.Report.Coverage = result.Shown, report
	if len(result.Unread) > 0 {
		s.rec.Note(actions.Warning, "%s; not in full: %s", result, textfile.Words(result.Unread[:min(len(result.Unread), 20)]))
	}
	return result, nil
}
