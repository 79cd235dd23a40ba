package audit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// Proof is a proof that was run, as report.json has it: enough to run it again.
type Proof[S any] struct {
	Verdict S `json:"verdict"`
	Reason  S `json:"reason,omitzero"`

	Finding   S   `json:"finding"` // a fingerprint of its place and text, or an earlier finding's id
	Path      S   `json:"path"`
	StartLine int `json:"start_line,omitempty"` // counted in the tree of the digest
	Line      int `json:"line,omitempty"`

	Files      []ProofFile[S] `json:"files,omitempty"`
	Run        S              `json:"run,omitzero"`
	Suggestion S              `json:"suggestion,omitzero"`
	Patch      S              `json:"patch,omitzero"`

	Output   S             `json:"output,omitzero"`
	Runs     int           `json:"runs"`
	Duration time.Duration `json:"duration_ns"`
}

// ProofFile is a file that a proof adds.
type ProofFile[S any] struct {
	Path S `json:"path"`
	Text S `json:"text"`
}

// MapProof returns p with each of its texts passed through f.
func MapProof[A, B any](p Proof[A], f func(A) B) Proof[B] {
	mapped := Proof[B]{
		Verdict: f(p.Verdict), Reason: f(p.Reason), Finding: f(p.Finding), Path: f(p.Path), StartLine: p.StartLine, Line: p.Line,
		Run: f(p.Run), Suggestion: f(p.Suggestion), Patch: f(p.Patch), Output: f(p.Output), Runs: p.Runs, Duration: p.Duration,
	}
	for _, file := range p.Files {
		mapped.Files = append(mapped.Files, ProofFile[B]{f(file.Path), f(file.Text)})
	}
	return mapped
}

// ProofEvent returns the event that ties a proof in the report to the log.
func ProofEvent(p Proof[string]) Event {
	data, _ := json.Marshal(p) // strings and numbers always encode
	return Event{
		Kind: Proved, Subject: fmt.Sprintf("%s:%d", p.Path, p.Line), Decision: p.Verdict, Reason: p.Reason, Duration: p.Duration,
		Call: fmt.Sprintf("sha256:%x", sha256.Sum256(data)),
	}
}

// VerifyProofs checks that a report's proofs are those that its log has.
func VerifyProofs(dir *os.Root, r *StoredReport) error {
	var logged []string
	_, err := walk(dir, func(r record[string]) {
		if r.Kind == Proved {
			logged = append(logged, r.Call)
		}
	})
	same := slices.EqualFunc(slices.Concat(r.Proofs, r.EarlierProofs), logged, func(p Proof[string], sum string) bool { return ProofEvent(p).Call == sum })
	if err == nil && !same {
		return Broken("the report was edited: its proofs are not those that the log has")
	}
	return err
}
