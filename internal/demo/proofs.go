package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// price has one bug: it adds the discount.
const price = `# The price in cents, less a discount.
echo $(($1 + $2))
`

// prover stands in for a model that is as sure of a wrong finding as of a right one.
const prover = `cat >"$FUMEHOOD_OUTBOX/findings.json" <<'END'
[{"path": "price.sh", "line": 2, "severity": "critical", "body": "A price of 0 crashes the script.",
  "suggestion": "echo $((${1:-0} + $2))",
  "proof": {"run": "sh price.sh 0 0"}},
 {"path": "price.sh", "line": 2, "severity": "high", "body": "The discount is added to the price.",
  "suggestion": "echo $(($1 - $2))",
  "proof": {"files": {"price_test.sh": "got=$(sh price.sh 500 100)\necho \"500 less 100 is $got\"\ntest $got = 400\n"},
            "run": "sh price_test.sh"}}]
END
`

// playProofs is the third scene. run is the start of the command that protects the agent.
func playProofs(ctx context.Context, out io.Writer, dir string, run []string) error {
	fmt.Fprint(out, `
3. With --prove
   The agent reports two bugs, each with a test and a fix. Once it is dead,
   Fumehood runs each test without the fix and with it.
`)
	result := filepath.Join(dir, "3", "outbox")
	log, _, err := perform(ctx, dir, "3", map[string]string{"price.sh": price}, slices.Concat(run, []string{"--prove", "--out", result, "--", "sh", "-c", prover}))
	if err != nil {
		indent(out, "   ", log)
		return fmt.Errorf("the run did not finish: %w", err)
	}
	var findings []struct{ Severity, Body string }
	var report struct {
		Proofs []struct{ Verdict, Reason, Output string } // in the order of the findings
	}
	if err := errors.Join(readJSON(result, "findings.json", &findings), readJSON(result, "report.json", &report)); err != nil {
		return err
	}
	var verdicts []string
	for i, proof := range report.Proofs[:min(len(report.Proofs), len(findings))] {
		text, _, _ := strings.Cut(findings[i].Body, "\n") // less its suggestion
		fmt.Fprintf(out, "   %-13s | %s: %s\n", proof.Verdict, findings[i].Severity, text)
		if verdicts = append(verdicts, proof.Verdict); proof.Reason == "" {
			proof.Reason = fmt.Sprintf("the test fails (%s), and passes with the fix", proof.Output)
		}
		fmt.Fprintf(out, "   %13s | %s\n", "", proof.Reason)
	}
	if !slices.Equal(verdicts, []string{"reproduced", "passes-anyway"}) {
		return errWrongEnd
	}
	return nil
}

func readJSON[T any](dir, name string, into *T) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
