package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/session"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/prove"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/snapshot"
)

// Replay runs the proofs of a result directory again, and reports whether the
// verdicts agree. The directory gives what is run, and nothing of how: the
// sandboxes are those of the request's settings.
func Replay(ctx context.Context, out Output, request plan.Request, dir string) (agree bool, err error) {
	request.Mode = plan.Replay
	ctx, rec := record.New(ctx, out.Log, out.Redactor)
	defer rec.WatchSignals(ctx)()
	f := plan.NewForge(rec, request)
	err = stopped(ctx, record.Try(func() (err error) {
		agree, err = replay(ctx, rec, f, request, dir)
		return err
	}))
	f.Revoke(context.WithoutCancel(ctx))
	rec.CleanUp()
	end := outcome{kind: audit.NoReview}.after(err)
	rec.Report.Outcome, rec.Report.Status, rec.Report.Reason = end.kind, end.status, rec.Text(end.reason)
	return agree, errors.Join(err, rec.Close())
}

func replay(ctx context.Context, rec *record.Record, f *plan.Forge, request plan.Request, dir string) (bool, error) {
	p, err := plan.Make(ctx, rec, f, request)
	if err != nil {
		return false, err
	}
	saved, digest, err := readProofs(p, dir)
	if err != nil {
		return false, err
	}
	if p.Policy.Setup == "" && saved.ProofSetup != "" {
		// It gets no more than a proof does: setup-host needs a setup of the caller's own.
		recorded, err := policy.FromFlags(map[string][]string{"setup": {saved.ProofSetup}})
		if err != nil {
			return false, err
		}
		maps.Copy(recorded, request.Settings)
		request.Settings = recorded
		if p, err = plan.Make(ctx, rec, f, request); err != nil {
			return false, err
		}
	}
	task, err := p.Task()
	if err != nil {
		return false, err
	}
	if err := rec.Open(p.Policy, p.Boundary); err != nil {
		return false, err
	}
	survey := session.StartSurvey(rec, p, task)
	s, err := subject.Take(ctx, rec, p, nil, nil)
	if err != nil {
		return false, err
	} else if s.Tree.Digest != digest {
		return false, fmt.Errorf("this checkout is the tree %s, and the proofs are about %s; check out %s, with no changes, and give the same include",
			s.Tree.Digest.Short(), digest.Short(), reviewedCommit(saved))
	}
	prover, setupFailure, err := session.Prover(ctx, rec, p, task, survey, s)
	if err != nil {
		return false, err
	}
	agree, err := compare(ctx, rec, prover, saved.Proofs)
	if err == nil && !agree && setupFailure != "" && saved.SetupFailure == "" {
		err = errors.New("the set-up failed here, so the verdicts cannot be compared; give setup, and the setup-host that it needs")
	}
	return agree, err
}

func reviewedCommit(saved *audit.StoredReport) string {
	if forge.IsCommitID(saved.Head) && forge.IsCommitID(saved.Base) {
		return fmt.Sprintf("what was reviewed (%.12s, or its merge into %.12s)", saved.Head, saved.Base)
	}
	return "what was reviewed"
}

func readProofs(p *plan.Plan, name string) (saved *audit.StoredReport, digest snapshot.Digest, err error) {
	path := p.Boundary.Locate(name)
	if err := path.Check(); err != nil {
		return nil, digest, err
	}
	dir, err := os.OpenRoot(path.String())
	if err != nil {
		return nil, digest, fmt.Errorf("%w; name the result directory of a run", err)
	}
	defer dir.Close()
	if saved, err = audit.ReadReport(dir); err != nil {
		return nil, digest, err
	}
	if len(saved.Proofs) == 0 {
		return nil, digest, errors.New("the result holds no proof; name that of a run with prove, in which a finding had one")
	}
	if digest, err = snapshot.ParseDigest(saved.Digest); err != nil {
		return nil, digest, fmt.Errorf("%s names no tree; fetch the result directory again", audit.ReportFile)
	}
	return saved, digest, nil
}

func compare(ctx context.Context, rec *record.Record, prover *prove.Prover, entries []audit.Proof[string]) (bool, error) {
	differ, ran := 0, 0
	for i, entry := range entries {
		proof := proofOf(entry)
		if ran == review.MaxProofs {
			proof = review.Proof{Problem: review.ErrTooManyProofs.Error()}
		}
		trial, err := prover.Try(ctx, fmt.Sprint("proof ", i+1), proof)
		if err != nil {
			return false, err
		}
		ran += min(trial.Runs, 1)
		rec.Add(audit.ProofEvent(entryOf(entry.Finding, proof, trial)))
		line := fmt.Sprintf("%s: %s, as recorded\n", placeOf(entry), trial.Verdict)
		if string(trial.Verdict) != entry.Verdict {
			line = fmt.Sprintf("%s: %s, but recorded as %.40q\n", placeOf(entry), verdictOf(string(trial.Verdict), trial.Reason), entry.Verdict)
			differ++
		}
		for text := range strings.Lines(textfile.Printable(strings.ReplaceAll(trial.Output, "\t", "    "))) {
			line += "  | " + strings.TrimSuffix(text, "\n") + "\n"
		}
		if err := rec.Log.Out(rec.Text(line)); err != nil {
			return false, err
		}
	}
	return differ == 0, rec.Log.Out(rec.Redactor.Sprintf("%d of %d verdicts agree\n", len(entries)-differ, len(entries)))
}
