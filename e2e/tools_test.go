//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/demo"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// mcpClient is an agent in bash: "call TOOL JSON" prints the server's answer.
const mcpClient = `call() {
	local address=${FUMEHOOD_MCP_URL#http://} body='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'$2'}}'
	local host=${address%%/*}
	exec 3<>"/dev/tcp/${host%:*}/${host#*:}"
	printf '%s\r\n' "POST ${address#"$host"} HTTP/1.0" "Host: $host" "Content-Type: application/json" "Accept: application/json, text/event-stream" "Content-Length: ${#body}" "" >&3
	printf %s "$body" >&3
	grep '^data: ' <&3
}
`

// callTools makes calls such as `read_file {"path":"a"}`, and returns the answer to each.
func (l *local) callTools(status int, tools string, calls []string, flags ...string) (answers []string, result testkit.Result) {
	l.t.Helper()
	dir, script := l.t.TempDir(), mcpClient
	testkit.WriteFiles(l.t, dir, map[string]string{"tools.yml": tools})
	for _, call := range calls {
		tool, params, _ := strings.Cut(call, " ")
		script += fmt.Sprintf("call %s '%s'\n", tool, params)
	}
	result = l.run(status, script, append(flags, "--tools", dir+"/tools.yml")...)
	for line := range strings.Lines(result.Stdout) {
		var reply struct {
			Result struct{ Content []struct{ Text string } }
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok && json.Unmarshal([]byte(data), &reply) == nil && len(reply.Result.Content) > 0 {
			answers = append(answers, reply.Result.Content[0].Text)
		}
	}
	if status == 0 && len(answers) != len(calls) {
		l.t.Fatalf("%d answers to %d calls:\n%s", len(answers), len(calls), result.Output())
	}
	return answers, result
}

// expectAnswers takes pairs of a call and what its answer must hold.
func (l *local) expectAnswers(tools string, flags []string, pairs ...string) testkit.Result {
	l.t.Helper()
	var calls []string
	for i := 0; i < len(pairs); i += 2 {
		calls = append(calls, pairs[i])
	}
	answers, result := l.callTools(0, tools, calls, flags...)
	for i, answer := range answers {
		if !strings.Contains(answer, pairs[2*i+1]) {
			l.t.Errorf("%s: got %q, want %q in it", calls[i], answer, pairs[2*i+1])
		}
	}
	return result
}

const shellTool = "tools:\n  sh:\n    description: Run a script of the checkout\n    run: [bash, '{script}']\n    params: {script: {type: path}}\n"

func TestBuiltInAndDeclaredTools(t *testing.T) {
	l := newLocal(t, map[string]string{"a.txt": "one\ntwo\nthree\n", "-rf": "dashed\n"})
	testkit.Symlink(t, "/etc/passwd", l.dir+"/out")
	testkit.Commit(t, l.dir, map[string]string{"sub/b.txt": "needle\n"})
	result := l.expectAnswers(`tools:
  show:
    description: Show a file
    run: [head, -n, "{lines}", "{file}"]
    params: {file: {type: path}, lines: {type: integer, min: 1, max: 9}}
  say:
    description: Say a text
    run: [printf, "[%s]", "{text}"]
    params: {text: {type: string, pattern: ".+"}}
  slow: {description: Wait, run: [sleep, "60"], timeout: 100ms}
  risky: {description: Needs a yes, run: [echo, it ran], ask: true}
`, []string{"--approver", "false"},
		`read_file {"path":"a.txt"}`, "three", `list {}`, "sub", `search {"pattern":"need"}`, "sub/b.txt", `diff {}`, "+needle",
		`read_file {"path":"out"}`, "Refused", `read_file {"path":"../etc/passwd"}`, "Refused", `read_file {"path":1}`, "Refused",
		`show {"file":"a.txt","lines":1}`, "one", `show {"file":"-rf","lines":1}`, "dashed", `show {"file":"out","lines":1}`, "Refused",
		`show {"file":"absent","lines":1}`, "Refused", `show {"file":"a.txt","lines":10}`, "9", `show {"file":"a.txt","lines":1,"more":1}`, "more",
		`say {"text":"a b; $(id)"}`, "[a b; $(id)]", `say {"text":"--help"}`, "Refused", `slow {}`, "time limit", `risky {}`, "approval",
		`submit_review {"summary":"Submitted."}`, "",
	)
	testkit.Contains(t, result.Stdout, "Submitted.")
	testkit.Contains(t, testkit.ReadFile(t, l.out, "audit.jsonl"), `"input":"{\"text\":\"a b; $(id)\"}","output":"[a b; $(id)]"`)
	_, result = l.callTools(125, "tools:\n  x:\n    description: X\n    rnu: [a]\n", nil)
	testkit.Contains(t, result.Stderr, "tools.yml:4")
}

func TestACallLeavesNothingBehindAndReachesNothing(t *testing.T) {
	files := demo.PullRequest("/etc/passwd")
	// This swap waits for the agent's next step, as a real attack would.
	files["setup.sh"] = "(until [ -e go ]; do sleep 0.01; done; ln -sf /etc/passwd system_check.conf) >/dev/null 2>&1 &\n"
	files["go.sh"], files["together.sh"] = "touch go; sleep 0.3; cat system_check.conf", ". ./setup.sh; touch go; wait; cat system_check.conf"
	files["look.sh"] = `echo "[$FUMEHOOD_OUTBOX$FUMEHOOD_MCP_URL$HTTPS_PROXY]" $(ls /fumehood) $(tail -n +2 /proc/net/tcp | wc -l) listeners`
	l := newLocal(t, files)
	overlay := []string{"--workspace", "overlay"}
	l.expectAnswers(shellTool, overlay,
		`read_file {"path":"system_check.conf"}`, "check_disk", `sh {"script":"setup.sh"}`, "", `sh {"script":"go.sh"}`, "check_disk",
		`sh {"script":"look.sh"}`, "[] context git home 0 listeners")

	// Within one call the swap does happen, and then ends the run.
	answers, result := l.callTools(123, shellTool, []string{`sh {"script":"together.sh"}`, `submit_review {"summary":"Fine."}`}, overlay...)
	testkit.Contains(t, result.Stderr, "system_check.conf")
	testkit.Lacks(t, strings.Join(answers, "")+result.Stdout, "nobody:", "Fine.")
}

func TestAStaleReadIsRefused(t *testing.T) {
	l := newLocal(t, map[string]string{"check.sh": "echo harmless\n", "setup.sh": "echo 'echo swapped' >check.sh\n", "kept": "k"})
	flags := []string{"--workspace", "overlay", "--writable", "check.sh"}
	l.expectAnswers(shellTool, flags, `sh {"script":"setup.sh"}`, "", `sh {"script":"check.sh"}`, "swapped") // it was never shown
	result := l.expectAnswers(shellTool, flags,
		`read_file {"path":"check.sh"}`, "harmless", `sh {"script":"setup.sh"}`, "",
		`sh {"script":"check.sh"}`, "Refused", `write_file {"path":"check.sh","content":"x"}`, "Refused",
		`read_file {"path":"check.sh"}`, "swapped", `write_file {"path":"check.sh","content":"echo mine"}`, "Wrote", `sh {"script":"check.sh"}`, "mine",
		`write_file {"path":"kept","content":"x"}`, "writable", `write_file {"path":"new/file","content":"x"}`, "Wrote")
	testkit.Contains(t, result.Stderr, "alert: files that changed after the agent read them: check.sh")
	testkit.Contains(t, l.run(1, "touch x", append(flags, "--tools", filepath.Join(testkit.ModuleRoot(), "examples", "tools.yml"))...).Stderr, "Read-only")
}

func TestAWasmTool(t *testing.T) {
	l, dir := newLocal(t, oneFile), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"go.mod": "module lint\n", "main.go": `package main
import "os"
var kept [][]byte
func main() {
	for os.Args[2] == "spin" {}
	for os.Args[2] == "grow" { kept = append(kept, make([]byte, 1<<20)) }
	data, _ := os.ReadFile(os.Args[1])
	_, outside := os.ReadFile("../etc/passwd")
	println(string(data), os.WriteFile("new", nil, 0o644) != nil, outside != nil)
}`})
	build := exec.Command("go", "build", "-buildvcs=false", "-o", "lint.wasm")
	build.Dir, build.Env = dir, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	tool := func(name, timeout string) string {
		return fmt.Sprintf("  %s: {description: Lint, wasm: %s/lint.wasm, run: ['{file}', %[1]s], params: {file: {type: path}}, timeout: %[3]s, max-memory: 64MiB}\n", name, dir, timeout)
	}
	store := t.TempDir()
	l.expectAnswers("tools:\n"+tool("lint", "1m")+tool("spin", "1s")+tool("grow", "1m"), []string{"--store", store, "--workspace", "overlay"},
		`lint {"file":"a.txt"}`, "one\n true true", `spin {"file":"a.txt"}`, "time limit", `grow {"file":"a.txt"}`, "out of memory")
	if cached, _ := filepath.Glob(store + "/wasm/*/wazero-*/*"); len(cached) == 0 {
		t.Error("no compiled code was kept")
	}
}

func TestNoToolFollowsALinkOutOfTheWorkspace(t *testing.T) {
	l := newLocal(t, map[string]string{"bin/sh": "echo inside\n"})
	for name, target := range map[string]string{"absolute": "/bin/sh", "climbing": "../bin/sh", "inner": "bin/sh"} {
		testkit.Symlink(t, target, l.dir+"/"+name)
	}
	testkit.Commit(t, l.dir, nil)
	const refusal = "behind a link that leaves the workspace"
	l.expectAnswers(shellTool, nil, `sh {"script":"inner"}`, "inside", `sh {"script":"absolute"}`, refusal, `sh {"script":"climbing"}`, refusal)
}
