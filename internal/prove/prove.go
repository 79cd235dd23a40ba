// Package prove runs the proofs of findings: a test that must fail on the
// snapshot, and pass once a fix is applied.
//
// A proof is as hostile as the agent that wrote it. Each run has a fresh sandbox
// over a fresh view of the tree, and differs from the others in the fix alone.
package prove

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/runner"
)

const (
	// Each side runs minRounds times, and up to maxRounds while that is cheap.
	minRounds, maxRounds = 2, 4
	cheap                = 5 * time.Second

	maxRunTime  = 3 * time.Minute
	runsOfTotal = 10 // all runs together have as long as so many
	maxOutput   = 16 << 20
)

// Prover runs the proofs of one review, one at a time.
type Prover struct {
	// View is the overlay from which each run gets a fresh one. Of its Tree's
	// files, a test may change only those that are Writable.
	View runner.WorkspaceConfig
	// Sandbox is the model of each run's, which gets no way out and no context.
	Sandbox runner.Config
	// Command returns what runs a script.
	Command func(script string) runner.Command
	// Watch puts the run of the given name on record. What the command prints goes
	// to output, and from there to redacted.
	Watch  func(name string, redacted io.Writer) (onEvent func(runner.Event) error, output io.WriteCloser)
	Parser inspect.Runner // of [Tasks]

	spent time.Duration
}

// Try runs a proof, under a name for the record. An error is no fault of the proof's.
func (p *Prover) Try(ctx context.Context, name string, proof review.Proof) (review.Trial, error) {
	t := p.begin(name, proof.Test)
	return t.end(t.try(ctx, proof))
}

// Again runs the test of an earlier push's proof, without its fix.
func (p *Prover) Again(ctx context.Context, name string, test review.Test) (review.Trial, error) {
	t := p.begin(name, test)
	return t.end(t.again(ctx))
}

// trial is the runs of one proof.
type trial struct {
	*Prover
	review.Trial
	name    string
	test    review.Test
	started time.Time // and the time of every file that is written, in every run
	adopted bool      // the tree may have the test's files by now
}

func (p *Prover) begin(name string, test review.Test) *trial {
	return &trial{Prover: p, name: name, test: test, started: time.Now()}
}

func (t *trial) end(err error) (review.Trial, error) {
	t.Duration = time.Since(t.started)
	if why, ok := errors.AsType[unfit](err); ok {
		t.Verdict, t.Reason, err = review.NotRun, string(why), nil
	}
	return t.Trial, err
}

func (t *trial) try(ctx context.Context, proof review.Proof) error {
	if proof.Problem != "" {
		return unfit(proof.Problem)
	} else if err := proof.CheckSize(); err != nil {
		return unfit(err.Error())
	}
	test, err := testFiles(proof.Test)
	if err != nil {
		return err
	}
	before, after, err := t.fixFiles(ctx, proof, test)
	if err != nil {
		return err
	}
	return t.judge(!slices.Equal(before, after), func(fixed bool) (bool, string, error) {
		if fixed {
			return t.run(ctx, "with the fix", test, after, before)
		}
		// The same files are written here too, so that no time or layer tells the runs apart.
		return t.run(ctx, "without the fix", test, before, before)
	})
}

// judge takes the sides in turns, and each first as often as the other: a test
// that goes by the clock, or by its place in the order, contradicts itself.
func (t *trial) judge(changes bool, run func(fixed bool) (passed bool, output string, err error)) error {
	var failure string
	for round := 0; round < minRounds || round < maxRounds && time.Since(t.started) < cheap; round++ {
		for _, fixed := range []bool{round%2 == 1, round%2 == 0} {
			if fixed && !changes {
				t.Verdict, t.Reason = review.FixDoesNotHelp, "the fix changes nothing"
				return nil
			}
			passed, output, err := run(fixed)
			switch t.Output = output; {
			case err != nil:
				return err
			case passed == fixed && t.Runs == 1:
				failure = output
			case passed != fixed:
				t.Verdict, t.Reason = review.PassesAnyway, "the test passes without the fix"
				if fixed {
					t.Verdict, t.Reason = review.FixDoesNotHelp, "the test fails with the fix too"
				}
				if round > 0 {
					t.Reason = fmt.Sprintf("the test is flaky: in a repeat, %s", t.Reason)
				}
				return nil
			}
		}
	}
	t.Verdict, t.Output = review.Reproduced, failure
	return nil
}

func (t *trial) again(ctx context.Context) error {
	if err := (review.Proof{Test: t.test}).CheckSize(); err != nil {
		return unfit(err.Error())
	}
	test, err := testFiles(t.test)
	if err != nil {
		return err
	}
	t.adopted, t.Verdict = true, review.PassesNow
	for range minRounds {
		var passed bool
		if passed, t.Output, err = t.run(ctx, "on this commit", test, nil, nil); !passed {
			t.Verdict = review.StillFails
			break
		}
	}
	return err
}
