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
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/carry"
	"github.com/fumehood/fumehood/internal/job/session"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
)

// stepFiles hands the runner what a wrapped step wrote for it.
type stepFiles struct {
	checker
	policy  *policy.Policy
	carried *carry.State // for later wrapped steps, if the policy says so
}

// passOn parses and redacts each file. As with a bare step, that happens
// whatever the exit status.
func (s stepFiles) passOn(ctx context.Context, root *os.Root) error {
	passOn := map[actions.File]func(content string) error{
		actions.OutputFile:  func(content string) error { return s.passOnPairs(actions.OutputFile, content) },
		actions.EnvFile:     func(content string) error { return s.passOnPairs(actions.EnvFile, content) },
		actions.PathFile:    s.passOnPath,
		actions.SummaryFile: func(content string) error { return s.passOnSummary(ctx, content) },
	}
	for _, f := range session.StepFiles {
		content, err := readStepFile(root, f)
		if err == nil && content != "" {
			err = cmp.Or(passOn[f](content), s.carry(f, content))
		}
		if err != nil {
			return err
		}
		if err := root.RemoveAll(session.StepFileName(f)); err != nil {
			return err
		}
	}
	return nil
}

// carry keeps variables as they are, since only a sandbox will see them.
func (s stepFiles) carry(f actions.File, content string) error {
	switch {
	case s.policy.Carry && f == actions.PathFile:
		return s.carried.Add(nil, content)
	case s.policy.Carry && f == actions.EnvFile:
		pairs, err := f.Parse(content)
		env := map[string]string{}
		for _, pair := range pairs {
			env[pair.Name] = pair.Value
		}
		return cmp.Or(err, s.carried.Add(env, ""))
	}
	return nil
}

func readStepFile(root *os.Root, f actions.File) (string, error) {
	switch info, err := root.Lstat(session.StepFileName(f)); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > actions.MaxFileSize:
		return "", fmt.Errorf("the step's %s is not a regular file of at most 1 MiB; put more in $FUMEHOOD_OUTBOX/files", f)
	}
	content, err := root.ReadFile(session.StepFileName(f))
	return string(content), err
}

func (s stepFiles) passOnPairs(f actions.File, content string) error {
	pairs, err := f.Parse(content)
	if err != nil {
		return err
	}
	var dropped []string
	for _, pair := range pairs {
		if f == actions.EnvFile && !slices.Contains(s.policy.ExportEnv, pair.Name) {
			dropped = append(dropped, pair.Name)
			continue
		}
		// Some rules know a secret only by the name before it.
		name, value := s.rec.Scanned(string(f), pair.Name), s.rec.Scanned(string(f), pair.Value)
		if whole, found := s.Redactor.Redact(name.String() + "=" + value.String()); len(found) > 0 {
			s.rec.Masked(string(f), found[0])
			value = s.rec.Text(strings.TrimPrefix(whole.String(), name.String()+"="))
		}
		if err := f.Set(name, value); err != nil {
			return err
		}
	}
	s.sayDropped(f, dropped, "export-env")
	return nil
}

// passOnSummary treats a step's summary as a review, since GitHub renders both.
func (s stepFiles) passOnSummary(ctx context.Context, content string) error {
	summary, err := s.recorded(s.Check(ctx, outbox.Source{Drafts: []outbox.Draft{{Body: content}}}))
	if err != nil {
		return err
	}
	return actions.AddSummary(s.Redactor.Sprintf("%s\n", summary.Text()))
}

func (s stepFiles) passOnPath(content string) error {
	var dropped []string
	for line := range strings.Lines(content) {
		switch dir := strings.TrimRight(line, "\r\n"); {
		case dir == "":
		case !slices.Contains(s.policy.ExportPath, filepath.Clean(dir)):
			dropped = append(dropped, dir)
		default:
			if err := actions.AddPath(s.rec.Text(filepath.Clean(dir))); err != nil {
				return err
			}
		}
	}
	s.sayDropped(actions.PathFile, dropped, "export-path")
	return nil
}

func (s stepFiles) sayDropped(f actions.File, dropped []string, setting string) {
	switch names := textfile.Words(dropped[:min(len(dropped), 20)]); {
	case len(dropped) == 0:
	case s.policy.Carry:
		s.rec.Say(actions.Info, "from %s, only later wrapped steps get: %s. Set %s to pass one to all", f, names, setting)
	default:
		s.rec.Say(actions.Notice, "dropped from %s, since later steps run outside the sandbox: %s. Set %s to pass one on", f, names, setting)
	}
}
