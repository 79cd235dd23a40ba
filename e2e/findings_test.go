//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestFindingsAreShownBySeverity(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret)
	result := l.run(0, finds(`[{"path":"a.txt","body":"Least.","severity":"note"}, {"path":"a.txt","body":"Unrated.","id":"f-1"}, 7,
		{"path":"a.txt","line":1,"body":"Worst.","severity":"Critical"}, {"id":"f2","fixed":true}]`))
	testkit.Contains(t, result.Stdout, "**`a.txt:1`** · critical\n\nWorst.\n\n**`a.txt`** · medium\n\nUnrated.\n\n**`a.txt`** · low\n\nLeast.")
	testkit.Contains(t, result.Stderr, "left out findings.json, entry 3")
	testkit.Contains(t, strings.Join(strings.Fields(testkit.ReadFile(t, l.out, "findings.json")), ""), `"severity":"medium","id":"f-1"}`, `{"id":"f2","fixed":true}`)
	testkit.Contains(t, testkit.ReadFile(t, l.out, "findings.sarif"), `"ruleId": "critical"`, `"level": "error"`, `"uri": "a.txt"`, `"startLine": 1`)
	l.run(123, `printf '[{"id":"%s","fixed":true}]' `+guess(secret)+` >$FUMEHOOD_OUTBOX/findings.json`)

	l.expectAnswers("tools: {}", nil, `submit_review {"summary":"S","findings":[{"path":"a.txt","line":1,"body":"B","severity":"high","suggestion":"two"}],"fixed":[{"id":"f2"}]}`, "handed in")
	testkit.Contains(t, testkit.ReadFile(t, l.out, "findings.json"), `"severity": "high"`, "```suggestion\\ntwo", `"fixed": true`)
}

func TestALintersReportIsAReview(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, `cd $FUMEHOOD_OUTBOX
echo '{"runs":[{"results":[3,{"level":"error","message":{"text":"From SARIF."},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"file:///workspace/main.txt"},"region":{"startLine":12}}}]}]}]}' >lint.sarif
echo '{"message":"From reviewdog.","location":{"path":"main.txt","range":{"start":{"line":90}}},"severity":"INFO"}' >vet.rdjsonl`)
	testkit.Contains(t, h.pull.Reviews()[0].Comments[0].Body, "From SARIF.")
	testkit.Contains(t, h.pull.OnlyComment().Body, "`main.txt:90`** · low", "From reviewdog.")
	testkit.Contains(t, h.summary(), "left out lint.sarif, entry 1")

	h.run(0, finds(`{"version":"2.1.0","runs":[{"results":[]}]}`))
	testkit.Contains(t, h.pull.OnlyComment().Body, "No findings.")
	testkit.Contains(t, testkit.ReadFile(t, h.out, "findings.sarif"), `"results": []`)
}
