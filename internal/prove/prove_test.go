package prove

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/review"
)

// judged returns the verdict on a test whose runs end as the letters say: p passes and f fails.
func judged(ends string, started time.Time) (review.Trial, string) {
	t, sides := &trial{started: started}, ""
	got, _ := t.end(t.judge(true, func(fixed bool) (bool, string, error) {
		t.Runs++
		if sides += map[bool]string{false: "-", true: "+"}[fixed]; t.Runs > len(ends) {
			return false, "", unfit("out of time")
		}
		return ends[t.Runs-1] == 'p', fmt.Sprint("run ", t.Runs), nil
	}))
	return got, sides
}

func TestOnlyRunsThatAllAgreeReproduce(t *testing.T) {
	const honest = "fppffppf"
	if got, sides := judged(honest, time.Now()); got.Verdict != review.Reproduced || got.Output != "run 1" || sides != "-++--++-" {
		t.Errorf("%+v after %s", got, sides)
	}
	for i := range honest {
		flaky := honest[:i] + map[byte]string{'f': "p", 'p': "f"}[honest[i]] + honest[i+1:]
		want := map[byte]review.Verdict{'f': review.PassesAnyway, 'p': review.FixDoesNotHelp}[honest[i]]
		if got, _ := judged(flaky, time.Now()); got.Verdict != want || got.Runs != i+1 || strings.Contains(got.Reason, "flaky") != (i > 1) {
			t.Errorf("%s: %+v", flaky, got)
		}
		if got, _ := judged(honest[:i], time.Now()); got.Verdict != review.NotRun {
			t.Errorf("cut after %d runs: %+v", i, got)
		}
	}
}

func TestASlowTestIsStillRepeated(t *testing.T) {
	long := time.Now().Add(-time.Hour)
	for ends, want := range map[string]review.Verdict{
		"fppf": review.Reproduced,
		"fppp": review.PassesAnyway,   // it passes from some time on
		"fpfp": review.FixDoesNotHelp, // it passes every other time
	} {
		if got, _ := judged(ends, long); got.Verdict != want {
			t.Errorf("%s: %+v", ends, got)
		}
	}
}

func TestAllProofsTogetherHaveALimitOfTime(t *testing.T) {
	got, err := (&Prover{spent: runsOfTotal * maxRunTime}).Again(t.Context(), "proof", review.Test{Run: "true"})
	if err != nil || got.Verdict != review.NotRun || !strings.Contains(got.Reason, "used up") {
		t.Errorf("%+v, %v", got, err)
	}
}

func patched(text, diff string) (string, error) {
	p := readPatch(diff)
	if p.Problem != "" {
		return "", errors.New(p.Problem)
	}
	return applyHunks(text, p.Edits[0].Hunks)
}

func TestAHunkAppliesOnlyWhereItIsCertain(t *testing.T) {
	const text, header = "a\nb\nab\nc\nb\nd", "--- a/f\n+++ b/f\n"
	for hunks, want := range map[string]string{
		"@@ -2 +2 @@\n-b\n+X\n":                               "a\nX\nab\nc\nb\nd",
		"@@ -5 +5 @@\n-b\n+X":                                 "a\nb\nab\nc\nX\nd",
		"@@ -90 +90 @@\n-c\n+X\n":                             "a\nb\nab\nX\nb\nd",
		"@@ -0,0 +1 @@\n+X\n@@ -4 +4,0 @@\n-c\n":              "X\na\nb\nab\nb\nd",
		"@@ -6 +6 @@\n-d\n\\ No newline at end of file\n+d\n": text + "\n",
		"@@ -3 +3 @@\n-b\n+X\n":                               "", // it could be either
		"@@ -4 +4 @@\n-c\n+X\n@@ -1 +1 @@\n-a\n+X\n":          "",
		"@@ -90,0 +90 @@\n+X\n":                               "",
		"@@ -9223372036854775807 +1 @@\n-e\n+X\n":             "",
		"@@ -3 +3 @@\n-c\n\\ No newline at end of file\n+X\n": "",
	} {
		if got, err := patched(text, header+hunks); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", hunks, got, err)
		}
	}
}

func TestTheEndOfTheOutputIsKept(t *testing.T) {
	var printed tail
	for i := range 5000 {
		fmt.Fprintln(&printed, "é", i)
	}
	if got := printed.String(); !strings.HasPrefix(got, "…é 4960\n") || !strings.HasSuffix(got, "é 4999") {
		t.Error(got)
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("a\nb\n", "--- a/f\n+++ b/f\n@@ -2 +2 @@\n-b\n+c\n")
	f.Add("", "diff --git a/f b/f\nnew file mode 100755\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+c\n")
	f.Fuzz(func(t *testing.T, text, diff string) {
		if got, _ := patched(text, diff); len(got) > len(text)+len(diff) {
			t.Errorf("%q grew to %q", text, got)
		}
	})
}
