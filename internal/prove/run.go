package prove

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner"
)

// run runs the test once, with the files of the fix as given. original has them
// as they are in the snapshot. An end that says nothing of the code is unfit.
func (t *trial) run(ctx context.Context, side string, test, fix, original []file) (passed bool, output string, err error) {
	config := t.Sandbox
	limit := min(cmp.Or(config.Limits.Time, maxRunTime), maxRunTime)
	left := runsOfTotal*limit - t.spent
	if left <= 0 {
		return false, "", unfitf("the %s that all proofs have together were used up", runsOfTotal*limit)
	}
	defer func(start time.Time) { t.spent += time.Since(start) }(time.Now())
	config.Listen, config.OutboxSize, config.Context, config.Scratch = false, 0, "", nil
	config.Limits.Time, config.Limits.Output = min(limit, left), min(cmp.Or(config.Limits.Output, maxOutput), maxOutput)
	config.Spare = runner.NewSpare(config.Isolation) // which starts while the view is made
	defer config.Spare.Close()

	v, err := t.openView(ctx, test, fix, original)
	if err != nil {
		return false, "", err
	}
	defer func() { err = errors.Join(err, v.close()) }()

	t.Runs++
	var printed tail
	var refused string
	record, stream := t.Watch(fmt.Sprintf("%s, run %d, %s", t.name, t.Runs, side), &printed)
	config.Workspace, config.OnEvent = v.Workspace, func(event runner.Event) error {
		if e, ok := event.(runner.Exec); ok && e.Verdict == runner.Refused {
			refused = cmp.Or(refused, e.Script, e.File, "a program")
		}
		return record(event)
	}
	command := t.Command(t.test.Run)
	command.Stdout, command.Stderr = stream, stream
	ended, err := runOnce(ctx, config, command)
	if err = errors.Join(err, stream.Close()); err != nil {
		return false, "", err
	}
	if why := noEvidence(ended, refused, config.Limits.Time); why != "" {
		return false, printed.String(), unfitf("%s, %s", side, why)
	}
	if changed, err := v.changed(); err != nil || changed != "" {
		return false, printed.String(), cmp.Or(err, unfitf("%s, its script changed %.255q, so it did not test what is shown", side, changed))
	}
	return ended.Status == 0, printed.String(), nil
}

func runOnce(ctx context.Context, config runner.Config, command runner.Command) (runner.Result, error) {
	sandbox, err := runner.New(ctx, config)
	if err != nil {
		return runner.Result{}, err
	}
	ended, err := sandbox.Run(ctx, command)
	return ended, errors.Join(err, sandbox.Close())
}

// noEvidence says why a run neither passed nor failed, or nothing.
func noEvidence(ended runner.Result, refused string, limit time.Duration) string {
	const cannotExecute, notFound, killed = 126, 127, 128 + int(syscall.SIGKILL)
	switch {
	case ended.Limit == runner.LimitTime:
		return fmt.Sprintf("it ran out of time after %s", limit.Round(time.Millisecond))
	case ended.Limit != "":
		return fmt.Sprintf("it was stopped at the %s limit", ended.Limit)
	case refused != "":
		return fmt.Sprintf("the exec rules refused %.255q", refused)
	case ended.Status == cannotExecute || ended.Status == notFound:
		return fmt.Sprintf("a command could not start (status %d)", ended.Status)
	case ended.Status == killed:
		return "it was killed"
	}
	return ""
}

// The end of a run's output that is kept.
const (
	tailBytes = 3 << 10
	tailLines = 40
)

// tail keeps the end of what is written to it.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > tailBytes {
		t.data, t.cut = t.data[:copy(t.data, t.data[len(t.data)-tailBytes:])], true
	}
	return len(p), nil
}

func (t *tail) String() string {
	lines := strings.Split(string(bytes.ToValidUTF8(bytes.TrimRight(t.data, "\n"), []byte("?"))), "\n")
	text := strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
	if t.cut || len(lines) > tailLines {
		return "…" + text
	}
	return text
}
