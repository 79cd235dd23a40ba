package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

// Step is a workflow's run step, to be wrapped. It runs on the workspace as it
// is, and counts as a review only if pr or publish is set.
type Step struct {
	Script []byte
}

// harmlessInSteps are the further variables that scripts of steps expect.
var harmlessInSteps = []string{
	"GITHUB_ACTION", "GITHUB_ACTIONS", "GITHUB_ACTOR", "GITHUB_BASE_REF", "GITHUB_HEAD_REF", "GITHUB_JOB", "GITHUB_REF", "GITHUB_REF_NAME",
	"GITHUB_REF_TYPE", "GITHUB_REPOSITORY_OWNER", "GITHUB_RUN_ATTEMPT", "GITHUB_RUN_NUMBER", "GITHUB_SHA", "GITHUB_WORKFLOW", "RUNNER_DEBUG",
}

const scriptName = "step.sh"

var stepFiles = []actions.File{actions.OutputFile, actions.SummaryFile, actions.EnvFile, actions.PathFile}

// stepFileName is where in the outbox a step writes one of the runner's files.
func stepFileName(f actions.File) string { return "." + strings.ToLower(string(f)) }

// Bash returns the command that runs bash as the runner does for "shell: bash".
func Bash(args ...string) []string {
	return append([]string{"bash", "--noprofile", "--norc", "-eo", "pipefail"}, args...)
}

func (j *job) stepEnvironment(paths runner.Paths) []string {
	if j.Step == nil {
		return nil
	}
	env := []string{"GITHUB_WORKSPACE=" + paths.Workspace, "RUNNER_TEMP=" + paths.Temp}
	for _, f := range stepFiles {
		env = append(env, string(f)+"="+path.Join(paths.Outbox, stepFileName(f)))
	}
	return env
}

// passOnStepFiles hands the runner what a step wrote for it, parsed and
// redacted. As with a bare step, that happens whatever its exit status.
func (j *job) passOnStepFiles(ctx context.Context, root *os.Root) error {
	passOn := map[actions.File]func(content string) error{
		actions.OutputFile:  func(content string) error { return j.passOnPairs(actions.OutputFile, content) },
		actions.EnvFile:     func(content string) error { return j.passOnPairs(actions.EnvFile, content) },
		actions.PathFile:    j.passOnPath,
		actions.SummaryFile: func(content string) error { return j.passOnSummary(ctx, content) },
	}
	for _, f := range stepFiles {
		content, err := readStepFile(root, f)
		if err == nil && content != "" {
			err = passOn[f](content)
		}
		if err := cmp.Or(err, root.RemoveAll(stepFileName(f))); err != nil {
			return err
		}
	}
	return nil
}

func readStepFile(root *os.Root, f actions.File) (string, error) {
	switch info, err := root.Lstat(stepFileName(f)); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > actions.MaxFileSize:
		return "", fmt.Errorf("the step's %s is not a regular file of at most 1 MiB; put more in $FUMEHOOD_OUTBOX/files", f)
	}
	content, err := root.ReadFile(stepFileName(f))
	return string(content), err
}

func (j *job) passOnPairs(f actions.File, content string) error {
	pairs, err := f.Parse(content)
	if err != nil {
		return err
	}
	var dropped []string
	for _, pair := range pairs {
		if f == actions.EnvFile && !slices.Contains(j.policy.ExportEnv, pair.Name) {
			dropped = append(dropped, pair.Name)
			continue
		}
		// Some rules know a secret only by the name before it.
		name, value := j.text(pair.Name), j.scanned(string(f), pair.Value)
		if whole, found := j.Redactor.Redact(name.String() + "=" + value.String()); len(found) > 0 {
			j.recordMask(string(f), found[0])
			value = j.text(strings.TrimPrefix(whole.String(), name.String()+"="))
		}
		if err := f.Set(name, value); err != nil {
			return err
		}
	}
	j.sayDropped(f, dropped, "export-env")
	return nil
}

// passOnSummary treats a step's summary as a review, since GitHub renders both.
func (j *job) passOnSummary(ctx context.Context, content string) error {
	summary, err := j.recorded(j.checker().Check(ctx, outbox.Source{Drafts: []outbox.Draft{{Body: content}}}))
	if err != nil {
		return err
	}
	return actions.AddSummary(j.Redactor.Sprintf("%s\n", summary.Text()))
}

func (j *job) passOnPath(content string) error {
	var dropped []string
	for line := range strings.Lines(content) {
		switch dir := strings.TrimRight(line, "\r\n"); {
		case dir == "":
		case !slices.Contains(j.policy.ExportPath, filepath.Clean(dir)):
			dropped = append(dropped, dir)
		default:
			if err := actions.AddPath(j.text(filepath.Clean(dir))); err != nil {
				return err
			}
		}
	}
	j.sayDropped(actions.PathFile, dropped, "export-path")
	return nil
}

func (j *job) sayDropped(f actions.File, dropped []string, setting string) {
	if len(dropped) > 0 {
		j.say(actions.Notice, "dropped from %s, since later steps run outside the sandbox: %s. Set %s to pass one on",
			f, textfile.Words(dropped[:min(len(dropped), 20)]), setting)
	}
}

// scanned redacts text that the sandbox made, and records what it masks.
func (j *job) scanned(source, text string) redact.Text {
	clean, _ := j.Redactor.Redact(text, j.recordMasks(source))
	return clean
}
