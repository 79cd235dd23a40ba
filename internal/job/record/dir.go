package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
)

const logName = "log.txt"

// TempRoot prefers the directory that a runner empties after each job.
func TempRoot() string { return cmp.Or(os.Getenv("RUNNER_TEMP"), os.TempDir()) }

// BlockOnAlert has every later alert stop the run.
func (r *Record) BlockOnAlert() { r.blockOnAlert = true }

// Open starts to keep the record, in the result directory that the policy names.
func (r *Record) Open(p *policy.Policy, b *trust.Boundary) error {
	dir, err := makeResultDir(b, p.Out)
	if err != nil {
		return p.Blame("out", err)
	}
	for _, name := range []string{audit.LogFile, logName} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		r.files = append(r.files, file)
	}
	r.dir, r.audit = dir, audit.NewLog(r.files[0], r.Redactor)
	r.logFile = actions.NewLog(r.files[1], r.files[1], false)
	return r.audit.Record(audit.Event{Kind: audit.Start, Subject: cmp.Or(os.Getenv("GITHUB_REPOSITORY"), p.Dir)})
}

// makeResultDir takes only an empty directory, since all that is in it will
// pass for redacted.
func makeResultDir(b *trust.Boundary, dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp(TempRoot(), "fumehood-result-")
	}
	root, err := b.Locate(dir).MakeDir(0o755)
	if err != nil {
		return "", err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("%s is not empty; remove what is in it, or name a new directory", dir)
	}
	return dir, err
}

// Dir returns the result directory, or "" if the record was never opened.
func (r *Record) Dir() string { return r.dir }

// Close ends the audit trail, and writes report.json.
func (r *Record) Close() error {
	if r.dir == "" {
		return nil
	}
	r.Report.Duration = time.Since(r.Report.Started)
	err := r.audit.Record(audit.Event{Kind: audit.End, Subject: string(r.Report.Outcome), Reason: r.Report.Reason.String(), Status: &r.Report.Status})
	report, createErr := os.Create(filepath.Join(r.dir, audit.ReportFile))
	if err = errors.Join(err, createErr); createErr == nil {
		err = errors.Join(err, r.audit.WriteReport(report, &r.Report), report.Close())
	}
	for _, file := range r.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
