package route

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestChecksAndStatusesBecomeDrafts(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	annotation := func(level string) string {
		return `{"path":"a","start_line":1,"end_line":2,"annotation_level":"` + level + `","title":"Rule","message":"Wrong."}`
	}
	testkit.Contains(t, r.expect(201, "POST", repo+"/check-runs", `{"name":"lint","head_sha":"`+headCommit+`","status":"in_progress"}`, authorized), `"id":1000`)
	r.expect(200, "PATCH", repo+"/check-runs/1000", `{"output":{"title":"Early","summary":"Replaced.","annotations":[`+annotation("failure")+`]}}`, authorized)
	r.expect(200, "PATCH", repo+"/check-runs/1000", `{"output":{"title":"Report","summary":"Two.","annotations":[`+annotation("notice")+`]}}`, authorized)
	testkit.Contains(t, r.expect(200, "PATCH", repo+"/check-runs/1000", `{"conclusion":"failure"}`, authorized), `"status":"completed"`)
	for _, status := range []string{`"context":"a","state":"failure"`, `"context":"A","state":"success","description":"Fine."`, `"context":"b","state":"pending"`} {
		r.expect(201, "POST", repo+"/statuses/"+headCommit, "{"+status+"}", authorized)
	}

	r.expect(422, "POST", repo+"/statuses/"+headCommit, `{"state":"green"}`, authorized)
	r.expect(422, "POST", repo+"/check-runs", `{"head_sha":"`+headCommit+`"}`, authorized)
	other := strings.Repeat("f", 40)
	for _, write := range []string{
		"POST /check-runs", "POST /statuses/" + other, "POST /statuses/main", "PATCH /check-runs/5", "PATCH /check-runs/1001", "POST /check-runs/1000/rerequest",
		"DELETE /check-runs/1000", "POST /check-suites", "POST /../other/statuses/" + headCommit,
	} {
		method, path, _ := strings.Cut(write, " ")
		testkit.Contains(t, r.expect(403, method, repo+path, `{"name":"x","state":"success","head_sha":"`+other+`"}`, authorized), "cannot write")
	}
	r.Close()
	const want = "[{**lint**: failure\n\nReport\n\nTwo. [{a 2 1  **Rule**\n\nWrong. high} {a 2 1  **Rule**\n\nWrong. low}]} {**A**: success\n\nFine. []} { []}]"
	if got := fmt.Sprint(r.Drafts()); got != want {
		t.Errorf("the drafts are %s", got)
	}
	if sent := hub.Requests(); len(sent) > 0 {
		t.Errorf("GitHub got %v", sent)
	}
	testkit.Contains(t, r.record(), string(broker.Drafted), string(broker.RefusedWriteAlert))
}

func TestUpdatesOfACheckAreBounded(t *testing.T) {
	r, _, _ := newGitHubRig(t)
	r.expect(201, "POST", repo+"/check-runs", `{"name":"lint","head_sha":"`+headCommit+`"}`, authorized)
	large := `{"output":{"annotations":[{"message":"` + strings.Repeat("x", 1_000_000) + `"}]}}`
	for _, status := range []int{200, 200, 200, 200, 403} {
		resp := r.open("PATCH", repo+"/check-runs/1000", large, authorized)
		if resp.Body.Close(); resp.StatusCode != status {
			t.Errorf("status %d, want %d", resp.StatusCode, status)
		}
	}
}
