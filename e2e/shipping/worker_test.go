//go:build shipping

package shipping

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// workerJob is one job for GitHub's own Runner.Worker. The test plays its
// listener, which starts it and sends it the job through a pipe.
type workerJob struct {
	hub     *fakegithub.Server
	pull    *fakegithub.Pull // checked out in the workspace
	steps   []workerStep
	outputs map[string]string
	secrets map[string]string
	env     []string // the runner's own
}

// workerStep is a step of a workflow: a script, or else the Action. A value
// may be one ${{ expression }}.
type workerStep struct {
	id, condition string
	run, shell    string
	with, env     map[string]string
}

// The kinds of message from a listener to its worker.
const (
	newJobRequest = 1
	cancelRequest = 2
)

type worker struct {
	cmd     *exec.Cmd
	pipe    *os.File
	said    bytes.Buffer
	service *service
}

// installRunner makes a configured runner's directory, and returns it with the
// directory of the libraries that it needs.
func installRunner(t *testing.T) (root, libraries string) {
	t.Helper()
	launcher, err := exec.LookPath("actions-runner")
	if err == nil {
		launcher, err = filepath.EvalSymlinks(launcher)
	}
	if err != nil {
		t.Fatal(err)
	}
	root, libraries = t.TempDir(), filepath.Join(launcher, "../../lib")
	run(t, root, "cp", "-r", libraries+"/actions-runner/bin", ".") // the worker takes their parent for its own
	testkit.WriteFiles(t, root, map[string]string{".runner": `{"agentName": "test", "workFolder": "_work"}`, ".credentials": "{}"})
	return root, libraries
}

func (j workerJob) start(t *testing.T) *worker {
	t.Helper()
	root, libraries := installRunner(t)
	_, name, _ := strings.Cut(fakegithub.Repository, "/")
	run(t, root, "sh", "-ec", `mkdir -p "_work/$1"; cp -a "$2" "_work/$1/$1"`, "sh", name, j.pull.Checkout())

	w := &worker{service: newService(t, testkit.ModuleRoot())}
	env := append([]string{"TMPDIR=" + t.TempDir(), "PATH=" + filepath.Dir(testkit.Binary()) + ":" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + libraries}, j.env...)
	w.cmd = command(t, root, env, root+"/bin/Runner.Worker", "spawnclient", "3", "4")
	jobs, toWorker, jobsErr := os.Pipe()
	fromWorker, replies, repliesErr := os.Pipe()
	w.pipe, w.cmd.ExtraFiles, w.cmd.Stdout, w.cmd.Stderr = toWorker, []*os.File{jobs, replies}, &w.said, &w.said
	if err := errors.Join(jobsErr, repliesErr, w.cmd.Start(), jobs.Close(), replies.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = w.cmd.Process.Kill(), toWorker.Close(), fromWorker.Close() })
	w.send(t, newJobRequest, j.message(t, w.service))
	return w
}

func (w *worker) send(t *testing.T, kind int32, body string) {
	t.Helper()
	text := utf16.Encode([]rune(body))
	if err := errors.Join(binary.Write(w.pipe, binary.LittleEndian, []int32{kind, int32(2 * len(text))}), binary.Write(w.pipe, binary.LittleEndian, text)); err != nil {
		t.Fatal(err)
	}
}

// expect waits for the job's end, and ends the test unless it had that conclusion.
func (w *worker) expect(t *testing.T, conclusion string) jobRecord {
	t.Helper()
	err := w.cmd.Wait() // its status is 100 and the conclusion's number
	record := w.service.result()
	if record.Conclusion != conclusion {
		t.Fatalf("the job's conclusion is %q (%v), want %q\n%s\n%s", record.Conclusion, err, conclusion, &w.said, record.log)
	}
	return record
}

// object is a part of the job's message, which follows AgentJobRequestMessage
// in the runner's source.
type object = map[string]any

func (j workerJob) message(t *testing.T, s *service) string {
	t.Helper()
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	var steps []object
	for i, step := range j.steps {
		reference, inputs := object{"type": "repository", "repositoryType": "GitHub", "name": "fumehood/fumehood", "ref": "main"}, step.with
		if step.run != "" {
			reference, inputs = object{"type": "script"}, map[string]string{"script": step.run, "shell": cmp.Or(step.shell, "bash")}
		}
		name := cmp.Or(step.id, fmt.Sprint("__step", i))
		steps = append(steps, object{
			"type": "action", "id": id(10 + i), "name": name, "contextName": name, "displayName": name,
			"condition": cmp.Or(step.condition, "success()"), "reference": reference, "inputs": template(inputs), "environment": template(step.env),
		})
	}
	variables := object{
		"system.github.token":            object{"value": j.hub.Token, "isSecret": true},
		"system.github.job":              object{"value": "review"},
		"system.github.launch_endpoint":  object{"value": s.url},
		"system.github.results_endpoint": object{"value": s.url},
		"system.phaseDisplayName":        object{"value": "review"},

		"DistributedTask.EnhancedAnnotations": object{"value": "true"}, // or notices are only text
		"RunService.FixEmbeddedIssues":        object{"value": "true"}, // or a composite action's annotations are lost
	}
	for name, value := range j.secrets {
		variables[name] = object{"value": value, "isSecret": true}
	}
	event := j.pull.Event("pull_request")
	var payload object
	if err := json.Unmarshal(event.Payload, &payload); err != nil {
		t.Fatal(err)
	}
	none := contextData(object{})
	message, err := json.Marshal(object{
		"messageType": "RunnerJobRequest", "jobId": id(1), "jobName": "review", "jobDisplayName": "review",
		"plan": object{"planId": id(2), "planType": "actions"}, "timeline": object{"id": id(3)},
		"steps": steps, "variables": variables, "jobOutputs": template(j.outputs),
		"resources": object{"endpoints": []object{{
			"name": "SystemVssConnection", "url": s.url, "authorization": object{"scheme": "OAuth", "parameters": object{"AccessToken": s.token}},
		}}},
		"contextData": object{"matrix": nil, "strategy": none, "needs": none, "inputs": none, "vars": none, "github": contextData(object{
			"repository": fakegithub.Repository, "repository_owner": fakegithub.Owner, "workflow": "Review", "run_id": "1001", "run_attempt": "1",
			"server_url": j.hub.URL, "api_url": j.hub.APIURL, "graphql_url": j.hub.GraphQLURL,
			"event_name": event.Name, "event": payload, "actor": event.Actor, "ref": event.Ref, "sha": event.SHA,
		})},
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(message)
}

// template writes a mapping as GitHub does once it has parsed a workflow.
func template(values map[string]string) object {
	const literal, mapping, expression = 0, 2, 3
	pairs := []object{}
	for key, value := range values {
		token := object{"type": literal, "lit": value}
		if inner, ok := strings.CutPrefix(value, "${{"); ok {
			token = object{"type": expression, "expr": strings.TrimSuffix(inner, "}}")}
		}
		pairs = append(pairs, object{"key": key, "value": token})
	}
	return object{"type": mapping, "map": pairs}
}

// contextData writes a JSON value as the worker expects those of a context.
func contextData(value any) any {
	const array, dictionary = 1, 2
	items := []any{}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, contextData(item))
		}
		return object{"t": array, "a": items}
	case object:
		for key, item := range value {
			items = append(items, object{"k": key, "v": contextData(item)})
		}
		return object{"t": dictionary, "d": items}
	}
	return value
}
