package record

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

func opened(t *testing.T) (context.Context, *Record) {
	ctx, r := New(t.Context(), actions.NewLog(io.Discard, io.Discard, false), redact.New())
	if err := r.Open(&policy.Policy{Out: t.TempDir()}, trust.Around()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return ctx, r
}

func TestAnEventThatCannotBeWrittenStopsTheRun(t *testing.T) {
	ctx, r := opened(t)
	if r.Add(audit.Event{Kind: audit.Exec}); ctx.Err() != nil {
		t.Fatal(context.Cause(ctx))
	}
	r.files[0].Close()
	if r.Add(audit.Event{Kind: audit.Exec}); ctx.Err() == nil || r.Close() == nil {
		t.Error("the run went on, or its record was called whole")
	}
}

func TestAnAlertBlocksOnlyIfAskedTo(t *testing.T) {
	ctx, r := opened(t)
	alert := audit.Event{Kind: audit.Network, Alert: audit.DirectNetwork}
	if err := r.AddOrStop(alert); err != nil {
		t.Fatal(err)
	}
	r.BlockOnAlert()
	r.Add(alert)
	if stop, ok := errors.AsType[*Stop](context.Cause(ctx)); !ok || stop.Status != StatusBlocked {
		t.Errorf("the run ends with %v", context.Cause(ctx))
	}
}

func TestAStreamIsRedactedKeptAndSurvivesAPanic(t *testing.T) {
	_, r := opened(t)
	secret := testkit.Secret()
	r.Learn("KEY", secret)
	stream := r.Stream("stdout", func(text redact.Text) error {
		if strings.Contains(text.String(), "crash") {
			panic("here")
		}
		return nil
	})
	if _, err := io.WriteString(stream, "it is "+secret+".\n"); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(stream, "crash, please.\n"); err == nil || !strings.Contains(err.Error(), "a bug in Fumehood") {
		t.Errorf("after a panic: %v", err)
	}
	kept := testkit.ReadTree(t, r.Dir())
	testkit.Contains(t, kept, "it is [REDACTED:KEY]", string(audit.SecretLeaving))
	testkit.Lacks(t, kept, secret)
}

func TestCleaningUpAsideHoldsUpOnlyTheEnd(t *testing.T) {
	_, r := opened(t)
	later := make(chan struct{})
	r.AtExit(func() error { close(later); return nil })
	r.AtExitAside(func() error { <-later; return errors.New("stuck") })
	if r.CleanUp(); len(r.Report.Notes) != 1 || !strings.Contains(r.Report.Notes[0].String(), "stuck") {
		t.Errorf("the notes are %v", r.Report.Notes)
	}
}
