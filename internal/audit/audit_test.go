package audit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

// recorded returns the log and the report of a run in which events happened.
func recorded(t *testing.T, r *redact.Redactor, events ...Event) (log, report string) {
	t.Helper()
	var lines, summary strings.Builder
	l := NewLog(&lines, r)
	for _, e := range events {
		if err := l.Record(e); err != nil {
			t.Fatal(err)
		}
	}
	if err := l.WriteReport(&summary, &Report{Outcome: NoReview}); err != nil {
		t.Fatal(err)
	}
	return lines.String(), summary.String()
}

func resultDir(t *testing.T, log, report string) *os.Root {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{LogFile: log})
	if report != "" {
		testkit.WriteFiles(t, dir, map[string]string{ReportFile: report})
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return root
}

var story = []Event{
	{Kind: Exec, Program: 1, Subject: "/bin/dash", Args: []string{"sh", "-c", "make; curl"}, Dir: "/w"},
	{Kind: Exec, Program: 2, Parent: 1, Subject: "/bin/make", Args: []string{"make", "\x1b[2J"}, Dir: "/w"},
	{Kind: Exit, Program: 2, Status: new(2)},
	{Kind: Exec, Program: 3, Parent: 1, Subject: "/bin/curl", Args: []string{"curl"}, Dir: "/w", Decision: Refused, Reason: "deny-exec curl"},
}

func TestVerifyFindsEveryKindOfTampering(t *testing.T) {
	log, report := recorded(t, redact.New(), story...)
	chain, err := Verify(resultDir(t, log, report), "")
	if err != nil || chain.Records != len(story) {
		t.Fatalf("untouched: %+v, %v", chain, err)
	}
	lines := strings.SplitAfter(log, "\n")
	rewritten, rewrittenReport := recorded(t, redact.New(), story[:3]...)
	for name, c := range map[string]struct{ log, report, want string }{
		"edited":       {strings.Replace(log, "/bin/make", "/bin/true", 1), report, "line 3 does not follow"},
		"last edited":  {strings.Replace(log, "/bin/curl", "/bin/true", 1), report, "last record"},
		"removed":      {lines[0] + lines[2] + lines[3], report, "line 2 holds record 3"},
		"first gone":   {strings.Join(lines[1:], ""), report, "line 1 holds record 2"},
		"cut at end":   {strings.Join(lines[:3], ""), report, "cut off"},
		"cut in line":  {log[:len(log)-9], report, "line 4 is cut off"},
		"emptied":      {"", report, "cut off"},
		"CRLF":         {strings.ReplaceAll(log, "\n", "\r\n"), report, "other line ends"},
		"no report":    {log, "", "report.json is missing"},
		"written anew": {rewritten, rewrittenReport, "the head that you gave"},
	} {
		var broken Broken
		if _, err := Verify(resultDir(t, c.log, c.report), chain.Head); !errors.As(err, &broken) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want a broken log: %s", name, err, c.want)
		}
	}
}

func TestEveryFieldIsRedactedBeforeItIsCut(t *testing.T) {
	r, s := redact.New(), testkit.Secret()
	if err := errors.Join(r.AddSecret("KEY", s), r.AddSecret("PHRASE", "two "+s[4:13])); err != nil {
		t.Fatal(err)
	}
	log, report := recorded(t, r,
		Event{Kind: Tool, Alert: StaleRead, Subject: s, Source: s, Script: s, Args: []string{"\xff" + s}, Dir: s, Decision: s, Reason: s, Call: s, Input: s,
			Output: strings.Repeat(". ", maxContent/2-10) + s + strings.Repeat(" .", 10)},
		Event{Kind: Exec, Args: []string{"say", "two", s[4:13]}})
	testkit.Lacks(t, log+report, s[4:13])
	testkit.Contains(t, log, `"cut":true`, `"\\xff[REDACTED:KEY]"`, `["say [REDACTED:PHRASE]"]`)
}

func TestFloodsAreCountedNotKept(t *testing.T) {
	var events []Event
	for i := range 2 * maxRedactions {
		events = append(events, Event{Kind: Redaction, Alert: SecretLeaving, Subject: fmt.Sprint("rule-", i/2)})
	}
	log, report := recorded(t, redact.New(), events...)
	stored, err := ReadReport(resultDir(t, log, report))
	if err != nil {
		t.Fatal(err)
	}
	if a := stored.Alerts[0]; stored.Chain.Records != maxRedactions || a.Total != len(events) || len(a.Items) != maxSubjects {
		t.Errorf("%d records, %d alerts, %d of them named", stored.Chain.Records, a.Total, len(a.Items))
	}
	testkit.Contains(t, stored.Masked.List(strings.ToUpper), "RULE-0 (2 times), RULE-1", "and 1980 more")
}

func TestAFullLogFailsFromThenOnButRecordsTheEnd(t *testing.T) {
	l := NewLog(io.Discard, redact.New())
	l.room = reserve + 500
	if err := l.Record(Event{Kind: Tool, Input: strings.Repeat("a ", 300)}); !errors.Is(err, ErrFull) {
		t.Fatalf("Record = %v, want %v", err, ErrFull)
	}
	if err := l.Record(Event{Kind: Exit}); !errors.Is(err, ErrFull) {
		t.Errorf("a later, smaller record: %v, want %v", err, ErrFull)
	}
	if _ = l.Record(Event{Kind: End}); l.Totals().Chain.Records != 1 {
		t.Errorf("%d records, want the last alone", l.Totals().Chain.Records)
	}
}

func TestTreeShowsWhatIsPickedUnderItsAncestors(t *testing.T) {
	log, _ := recorded(t, redact.New(), story...)
	const (
		sh     = "`- #1 sh -c \"make; curl\" (/bin/dash in /w)\n"
		build  = "   |- #2 make \"\\x1b[2J\" (/bin/make in /w) status 2\n"
		denied = "   `- #3 curl (/bin/curl in /w) refused (deny-exec curl)\n"
	)
	for want, filter := range map[string]Filter{sh + build + denied: {}, sh + denied: {Trouble: true}, sh: {Grep: "DASH"}} {
		var got strings.Builder
		if err := Tree(&got, resultDir(t, log, ""), filter); err != nil || got.String() != want {
			t.Errorf("%+v: %v\n%s\nwant:\n%s", filter, err, &got, want)
		}
	}
}
