package job

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/prove"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// runProofs runs those of a checked review. The agent is dead by now.
func runProofs(ctx context.Context, c checker, prover *prove.Prover, r *outbox.Review) error {
	known := len(r.Masks())
	err := r.Prove(ctx, func(number int, proof review.Proof) (review.Trial, error) {
		return prover.Try(ctx, fmt.Sprint("proof ", number), proof)
	})
	if err != nil {
		_, err = c.recorded(nil, err)
	}
	for _, m := range r.Masks()[known:] {
		c.rec.Masked(m.Where.String(), redact.Finding{Rule: m.Secret, Known: m.Known})
	}
	return err
}

// reportProofs puts the findings' proofs on record, once their lines are final.
func reportProofs(rec *record.Record, findings []outbox.Finding, setup string) {
	rec.Report.Proofs, rec.Report.ProofSetup = []audit.Proof[redact.Text]{}, rec.Text(setup)
	for _, f := range findings {
		if f.Proof == nil {
			continue
		}
		entry := entryOf(f.Key(), f.Proof.Proof, f.Proof.Trial)
		if entry.Suggestion == "" {
			entry.Path, entry.StartLine, entry.Line = f.Path.String(), f.StartLine, f.Line
		}
		rec.Report.Proofs = append(rec.Report.Proofs, onRecord(rec, entry))
	}
}

// runEarlierTests measures whether the findings of earlier pushes are fixed.
func runEarlierTests(ctx context.Context, rec *record.Record, prover *prove.Prover, tests []publish.EarlierTest) (map[string]review.Verdict, error) {
	verdicts := map[string]review.Verdict{}
	for _, test := range tests {
		trial, err := prover.Again(ctx, "earlier proof "+test.ID, test.Test)
		if err != nil {
			return nil, err
		}
		entry := entryOf(test.ID, review.Proof{Test: test.Test, Path: test.Path, Line: test.Line}, trial)
		verdicts[test.ID], rec.Report.EarlierProofs = trial.Verdict, append(rec.Report.EarlierProofs, onRecord(rec, entry))
	}
	return verdicts, nil
}

func onRecord(rec *record.Record, entry audit.Proof[string]) audit.Proof[redact.Text] {
	clean := audit.MapProof(entry, rec.Text)
	entry = audit.MapProof(clean, redact.Text.String)
	rec.Add(audit.ProofEvent(entry))
	rec.Say(actions.Info, "the proof for %s: %s", placeOf(entry), verdictOf(entry.Verdict, entry.Reason))
	return clean
}

func placeOf(entry audit.Proof[string]) string {
	return textfile.Words([]string{fmt.Sprintf("%.255s:%d", entry.Path, entry.Line)})
}

func verdictOf(verdict, reason string) string {
	if reason == "" {
		return verdict
	}
	return fmt.Sprintf("%s (%s)", verdict, textfile.Printable(reason))
}

func entryOf(finding string, p review.Proof, t review.Trial) audit.Proof[string] {
	entry := audit.Proof[string]{
		Verdict: string(t.Verdict), Reason: t.Reason, Finding: finding, Path: p.Path, StartLine: p.StartLine, Line: p.Line,
		Run: p.Run, Suggestion: p.Suggestion, Patch: p.Patch, Output: t.Output, Runs: t.Runs, Duration: t.Duration,
	}
	for _, f := range p.Files {
		entry.Files = append(entry.Files, audit.ProofFile[string](f))
	}
	return entry
}

func proofOf(entry audit.Proof[string]) review.Proof {
	p := review.Proof{Test: review.Test{Run: entry.Run}, Patch: entry.Patch, Suggestion: entry.Suggestion, Path: entry.Path, StartLine: entry.StartLine, Line: entry.Line}
	for _, f := range entry.Files {
		p.Files = append(p.Files, review.File(f))
	}
	return p
}

// ranElsewhere stands in a comment whose proofs are a result directory's claim.
var ranElsewhere = publish.Statement{Text: "The proofs were run by the job that left this result, and not by the one that posted it."}

// restoreProofs gives a saved review the verdicts that its run measured, and
// returns those on earlier findings.
func restoreProofs(ctx context.Context, dir *os.Root, saved *audit.StoredReport, r *outbox.Review) (map[string]review.Verdict, error) {
	if err := audit.VerifyProofs(dir, saved); err != nil {
		return nil, fmt.Errorf("the result's record is not intact, so it is not published: %w", err)
	}
	again, left := map[string]review.Verdict{}, review.MaxProofs
	for _, entry := range saved.EarlierProofs {
		again[entry.Finding] = review.Verdict(entry.Verdict)
	}
	return again, r.Restore(ctx, func(f outbox.Finding) (*outbox.Proof, error) {
		key := f.Key()
		i := slices.IndexFunc(saved.Proofs, func(entry audit.Proof[string]) bool { return entry.Finding == key })
		if i < 0 {
			return nil, nil
		}
		entry := saved.Proofs[i]
		p := &outbox.Proof{Proof: proofOf(entry), Trial: review.Trial{Verdict: review.Verdict(entry.Verdict), Reason: entry.Reason, Output: entry.Output}}
		if p.Verdict == review.Reproduced {
			left--
		}
		if left < 0 || p.CheckSize() != nil || !slices.Contains(review.Verdicts(), p.Verdict) {
			return nil, fmt.Errorf("%s holds a proof that no run leaves; fetch the result directory again", audit.ReportFile)
		}
		return p, nil
	})
}
