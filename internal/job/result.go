package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

const logName = "log.txt"

// result is what a run leaves behind.
type result struct {
	resultDir string
	files     []*os.File
	logFile   *actions.Log
	audit     *audit.Log
	report    audit.Report
	shown     redact.Text // a review that was not posted
}

func (j *job) openResult(context.Context) error {
	dir, err := makeResultDir(j.boundary, j.policy.Out)
	if err != nil {
		return j.policy.Blame("out", err)
	}
	for _, name := range []string{audit.LogFile, logName} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		j.files = append(j.files, file)
	}
	j.resultDir, j.audit = dir, audit.NewLog(j.files[0], j.Redactor)
	j.logFile = actions.NewLog(j.files[1], j.files[1], false)
	return j.audit.Record(audit.Event{Kind: audit.Start, Subject: cmp.Or(os.Getenv("GITHUB_REPOSITORY"), j.policy.Dir)})
}

// makeResultDir takes only an empty directory, since all that is in it will
// pass for redacted.
func makeResultDir(b *trust.Boundary, dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp(tempRoot(), "fumehood-result-")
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

// note says something now, and again in the report and the summary.
func (j *job) note(level actions.Level, format string, args ...any) {
	text := j.Redactor.Sprintf(format, args...)
	j.report.Notes = append(j.report.Notes, text)
	j.Log.Say(level, text)
}

// finish ends every run, however it went (P6), and returns the exit status.
func (j *job) finish(ctx context.Context, cause error) int {
	j.conclude(cause)
	j.outdate(ctx)
	j.release(ctx)
	if err := j.saveReport(); err != nil && cause == nil {
		j.conclude(fmt.Errorf("the run's record could not be completed: %w", err))
	}
	j.announce()
	if err := errors.Join(j.writeSummary(), j.setOutputs()); err != nil {
		j.say(actions.Error, "telling the runner the result: %v", err)
		return cmp.Or(j.report.Status, statusCannotRun)
	}
	return j.report.Status
}

func (j *job) conclude(cause error) {
	if cause != nil {
		s := asStop(cause)
		j.report.Outcome, j.report.Status, j.report.Reason = s.outcome, s.status, j.text(s.Error())
	}
}

func (j *job) saveReport() error {
	if j.resultDir == "" {
		return nil
	}
	j.report.Duration = time.Since(j.report.Started)
	err := j.audit.Record(audit.Event{Kind: audit.End, Subject: string(j.report.Outcome), Reason: j.report.Reason.String(), Status: &j.report.Status})
	report, createErr := os.Create(filepath.Join(j.resultDir, audit.ReportFile))
	if err = errors.Join(err, createErr); createErr == nil {
		err = errors.Join(err, j.audit.WriteReport(report, &j.report), report.Close())
	}
	for _, file := range j.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// release revokes the tokens, and removes what the job made.
func (j *job) release(ctx context.Context) {
	if j.forge != nil {
		if err := j.forge.Close(ctx); err != nil {
			j.note(actions.Warning, "a token of the App's stays valid for up to an hour: %v", err)
		}
	}
	for _, cleanUp := range slices.Backward(j.cleanUps) {
		if err := cleanUp(); err != nil {
			j.note(actions.Warning, "cleaning up: %v", err)
		}
	}
}
