//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func (b *bench) proofs() {
	files := b.scaled(10_000)
	repo, out := b.tree("repository", files), filepath.Join(b.dir, "result")
	check(os.WriteFile(filepath.Join(repo, "answer.sh"), []byte("answer=41\n"), 0o644))
	b.once(contender{dir: repo, args: []string{"sh", "-ec", "git init -q; git add .; git -c user.name=Bench -c user.email=bench@example.com commit -qm Start"}})
	const script = `. ./answer.sh; . ./answer_test.sh`
	const finding = `[{"path": "answer.sh", "line": 1, "body": "One short.", "suggestion": "answer=42",
		"proof": {"files": {"answer_test.sh": "test $answer = 42"}, "run": "` + script + `"}}]`

	table("Proofs", fmt.Sprintf("One proof on a tree of %d files, whose script is a few of bash's built-in commands; the median of 7 reviews. "+
		"The time is the proof's whole, from `report.json`, divided by its runs: each has a fresh view of the tree and a fresh sandbox. Bash's own start is included.", files),
		"Work", "Runs", "Time of a run", "Must be at most")
	measure := func(work string, flags ...string) {
		var each []time.Duration
		var runs int
		for range b.scaled(7) {
			args := append(append([]string{"fumehood", "run", "--prove", "--out", out}, flags...), "--", "sh", "-c", `echo "$0" >$FUMEHOOD_OUTBOX/findings.json`, finding)
			b.once(contender{dir: repo, args: args, before: removal(out)})
			var report struct {
				Proofs []struct {
					Verdict  string
					Runs     int
					Duration time.Duration `json:"duration_ns"`
				}
			}
			check(json.Unmarshal(must(os.ReadFile(filepath.Join(out, "report.json"))), &report))
			if len(report.Proofs) != 1 || report.Proofs[0].Verdict != "reproduced" {
				check(fmt.Errorf("the proof was not reproduced: %+v", report.Proofs))
			}
			runs = report.Proofs[0].Runs
			each = append(each, report.Proofs[0].Duration/time.Duration(runs))
		}
		took := median(each)
		row(work, fmt.Sprint(runs), fmt.Sprintf("%s (%s)", milliseconds(took), verdict(took <= 100*time.Millisecond, false)), "100 ms")
	}
	measure("Over the snapshot")
	measure("Over the snapshot and as many files from `setup`", "--setup", fmt.Sprintf("mkdir deps; cd deps; seq %d | xargs touch", files))
}
