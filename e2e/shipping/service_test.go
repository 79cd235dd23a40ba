//go:build shipping

package shipping

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// jobRecord is all that a worker told GitHub about a job.
type jobRecord struct {
	Conclusion  string
	Outputs     map[string]struct{ Value string }
	StepResults []struct {
		Name, Conclusion string
		Annotations      []annotation
	}
	log, summary string
}

type annotation struct{ Level, Message, Title string }

// annotations returns those of every step, one a line.
func (r jobRecord) annotations() string {
	var all strings.Builder
	for _, step := range r.StepResults {
		for _, a := range step.Annotations {
			all.WriteString(strings.ToLower(a.Level) + ": " + a.Title + ": " + a.Message + "\n")
		}
	}
	return all.String()
}

// service stands for the three services of GitHub's that a worker talks to:
// they resolve actions, store logs and summaries, and take the job's result.
type service struct {
	url, token string

	mu     sync.Mutex
	record jobRecord
}

// newService serves the tree at action as fumehood/fumehood@main.
func newService(t *testing.T, action string) *service {
	t.Helper()
	s := &service{token: testkit.Secret()}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL

	call := func(pattern, reply string, take func(body []byte)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil || (r.Method == http.MethodPost && r.Header.Get("Authorization") != "Bearer "+s.token) {
				http.Error(w, "cut short, or without the job's token", http.StatusUnauthorized)
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			if take != nil {
				take(body)
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, strings.ReplaceAll(reply, "$URL", s.url))
		})
	}
	const results = "POST /twirp/results.services.receiver.Receiver/"
	call(results+"GetJobLogsSignedBlobURL", `{"logs_url": "$URL/blob/job?signed"}`, nil)
	call(results+"GetStepLogsSignedBlobURL", `{"logs_url": "$URL/blob/step?signed"}`, nil)
	call(results+"GetStepSummarySignedBlobURL", `{"summary_url": "$URL/blob/summary?signed", "soft_size_limit": 1048576}`, nil)
	for _, kind := range []string{"JobLogs", "StepLogs", "StepSummary"} {
		call(results+"Create"+kind+"Metadata", `{"ok": true}`, nil)
	}
	call("POST /twirp/github.actions.results.api.v1.WorkflowStepUpdateService/WorkflowStepsUpdate", `{"ok": true}`, nil)
	call("PUT /blob/step", "", nil) // the job's log holds the steps'
	call("PUT /blob/job", "", func(body []byte) { s.record.log += string(body) })
	call("PUT /blob/summary", "", func(body []byte) { s.record.summary += string(body) })
	call("POST /completejob", "", func(body []byte) {
		if err := json.Unmarshal(body, &s.record); err != nil {
			t.Errorf("%v in %s", err, body)
		}
	})
	call("POST /actions/build/{plan}/jobs/{job}/runnerresolve/actions", `{"actions": {"fumehood/fumehood@main": {
		"name": "fumehood/fumehood", "resolved_name": "fumehood/fumehood", "version": "main",
		"resolved_sha": "`+strings.Repeat("0", 40)+`", "tar_url": "$URL/action.tar.gz"}}}`, nil)
	mux.Handle("GET /action.tar.gz", serving(run(t, action, "tar", "-czf", "-", "--transform", "s,^,fumehood/,", "action.yml", "action")))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the worker asked for %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	return s
}

func (s *service) result() jobRecord {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}
