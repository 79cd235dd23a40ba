//go:build linux

package realgitea

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// This file takes jobs as Gitea's runner does, so that a test has the server's
// own event and the job's own token.

func (r *Repository) asRunner(method string, body, reply any) error {
	return r.exchange(http.MethodPost, "/api/actions/runner.v1.RunnerService/"+method, body, reply, func(request *http.Request) {
		request.Header.Set("X-Runner-Uuid", r.runner.UUID)
		request.Header.Set("X-Runner-Token", r.runner.Token)
	})
}

func (r *Repository) registerRunner() {
	r.t.Helper()
	var invitation struct{ Token string }
	r.Call(Maintainer, "POST /actions/runners/registration-token", nil, &invitation)
	var registered struct{ Runner struct{ UUID, Token string } }
	if err := r.asRunner("Register", Object{"name": "test", "token": invitation.Token, "labels": []string{"ubuntu-latest"}}, &registered); err != nil {
		r.t.Fatal(err)
	}
	r.runner = registered.Runner
}

// Job is a job that has begun.
type Job struct {
	Token, EventName string
	Event            []byte
	Secrets          map[string]string
	// Env is what the runner would give a step. Its temporary directory holds the event.
	Env []string
}

// NextJob waits for a job, and passes over those whose event does not hold want.
func (r *Repository) NextJob(want string) Job {
	r.t.Helper()
	var reply struct {
		Task struct {
			Context map[string]json.RawMessage
			Secrets map[string]string
		}
	}
	r.wait(func() error {
		reply.Task.Context, reply.Task.Secrets = nil, nil
		if err := r.asRunner("FetchTask", Object{}, &reply); err != nil {
			return err
		}
		if !strings.Contains(string(reply.Task.Context["event"]), want) {
			return errors.New("there is no job with " + want)
		}
		return nil
	})
	text := func(name string) (value string) {
		_ = json.Unmarshal(reply.Task.Context[name], &value) // what is missing is empty
		return value
	}
	file := filepath.Join(r.t.TempDir(), "event.json")
	job := Job{Token: text("token"), EventName: text("event_name"), Event: reply.Task.Context["event"], Secrets: reply.Task.Secrets}
	if err := os.WriteFile(file, job.Event, 0o600); err != nil {
		r.t.Fatal(err)
	}
	job.Env = []string{"GITEA_ACTIONS=true", "GITHUB_ACTIONS=true", "GITHUB_EVENT_PATH=" + file, "GITHUB_TOKEN=" + job.Token}
	for _, name := range strings.Fields("actor api_url server_url event_name job ref repository run_id run_number sha workflow") {
		job.Env = append(job.Env, "GITHUB_"+strings.ToUpper(name)+"="+text(name))
	}
	return job
}
