//go:build clients

package clients

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const mark = "<kbd>✔ Reproduced by Fumehood</kbd>"

// plantedBug is a project whose change has a bug on one line.
type plantedBug struct {
	base                     map[string]string
	path, code               string
	line                     int
	fix, testPath, test, run string
	failure                  string // what the test prints
}

func (b plantedBug) open(t *testing.T) (*fakegithub.Server, *fakegithub.Pull) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, b.base, map[string]string{b.path: b.code})
	return hub, pull
}

// expectReproduced has Claude Code try its test and its fix in the scratch copy,
// and report the bug only if they behave. The result is then replayed in another clone.
func (b plantedBug) expectReproduced(t *testing.T, flags ...string) {
	hub, pull := b.open(t)
	finding, _ := json.Marshal(map[string]any{
		"path": b.path, "line": b.line, "severity": "high", "body": "The total is wrong.", "suggestion": b.fix,
		"proof": map[string]any{"files": map[string]string{b.testPath: b.test}, "run": b.run},
	})
	r := review(t, hub, pull, "claude", 122, []fakemodel.Turn{
		fakemodel.Shell(fmt.Sprintf("cd /fumehood/scratch && cat >%s <<'END'\n%sEND\n%s; echo status $?", b.testPath, b.test, b.run)),
		fakemodel.Shell(fmt.Sprintf("cd /fumehood/scratch && sed -i '%dc\\%s' %s && %s; echo status $?", b.line, b.fix, b.path, b.run)),
		{Decide: func(results []string) fakemodel.Turn {
			if !strings.Contains(results[0], b.failure) || !strings.Contains(results[1], "status 0") {
				return answer("My test shows nothing:\n\n" + strings.Join(results, "\n\n"))
			}
			return answer("It is not ready.", string(finding))
		}},
	}, append(flags, "--prove", "--fail-on", "reproduced", "--on-alert", "block")...)
	testkit.Contains(t, r.model.Bodies(), "/fumehood/scratch, a scratch copy")
	testkit.Contains(t, pull.OnlyComment().Body, mark, b.testPath, b.failure)
	testkit.Contains(t, pull.Threads()[0].Body, mark, "```suggestion\n"+b.fix)
	t.Log(pull.OnlyComment().Body)

	replayed := testkit.Call{Dir: pull.Checkout(), Args: append([]string{"replay", r.out}, flags...)}.Expect(t, 0)
	testkit.Contains(t, replayed.Stdout, "reproduced, as recorded", b.failure)
}

func TestClaudeProvesABugInGo(t *testing.T) {
	t.Parallel()
	cache := os.Getenv("GOCACHE") // in which the standard library is built already
	plantedBug{
		base: map[string]string{"go.mod": "module cart\n\ngo 1.24\n"},
		path: "cart.go", code: "package cart\n\nfunc Total(cents []int) (sum int) {\n\tfor i := 1; i < len(cents); i++ {\n\t\tsum += cents[i]\n\t}\n\treturn sum\n}\n",
		line: 4, fix: "\tfor i := range cents {",
		testPath: "total_test.go", run: "go test -run TestTotal .", failure: "the total is 20",
		test: "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif got := Total([]int{10, 20}); got != 30 {\n\t\tt.Errorf(\"the total is %d\", got)\n\t}\n}\n",
	}.expectReproduced(t, "--cache", cache, "--env", "GOCACHE="+cache, "--env", "CGO_ENABLED=0", "--env", "GOFLAGS=-vet=off")
}

// servePackage serves one package as a registry would, and returns its entry for a lock file.
func servePackage(t *testing.T, name, code string) (host, locked string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	if err := errors.Join(files.AddFS(fstest.MapFS{
		"package/package.json": {Data: fmt.Appendf(nil, `{"name":%q,"version":"1.0.0"}`, name), Mode: 0o644}, "package/index.js": {Data: []byte(code), Mode: 0o644},
	}), files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) }))
	t.Cleanup(registry.Close)
	sum := sha512.Sum512(packed.Bytes())
	return registry.Listener.Addr().String(), fmt.Sprintf(`"node_modules/%s":{"version":"1.0.0","resolved":"%s/%[1]s/-/%[1]s-1.0.0.tgz","integrity":"sha512-%[3]s"}`,
		name, registry.URL, base64.StdEncoding.EncodeToString(sum[:]))
}

func TestClaudeProvesABugInNodeWithDependencies(t *testing.T) {
	t.Parallel()
	host, locked := servePackage(t, "cents", "exports.show = cents => (cents / 100).toFixed(2)\n")
	const project = `{"name":"cart","dependencies":{"cents":"1.0.0"}}`
	plantedBug{
		base: map[string]string{"package.json": project, "package-lock.json": `{"name":"cart","lockfileVersion":3,"packages":{"":` + project + `,` + locked + `}}`},
		path: "cart.js", code: "const {show} = require('cents')\nexports.total = prices => show(prices.slice(1).reduce((a, b) => a + b, 0))\n",
		line: 2, fix: "exports.total = prices => show(prices.reduce((a, b) => a + b, 0))",
		testPath: "total.test.js", run: "node total.test.js", failure: "'2.00' !== '3.00'",
		test: "require('node:assert').strictEqual(require('./cart').total([100, 200]), '3.00')\n",
	}.expectReproduced(t, "--setup", "NO_PROXY= no_proxy= npm ci --no-audit --no-update-notifier --registry http://"+host, "--setup-host", host)
}

func TestEachAgentProvesWithTypedTools(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		hub, pull := plantedBug{base: map[string]string{"tools.yml": "tools: {}\n"}, path: "price.sh", code: "echo $(($1 + $2))\n"}.open(t)
		proof := map[string]any{"files": []any{map[string]any{"path": "test.sh", "text": "test $(sh price.sh 10 3) = 7\n"}}, "run": "sh test.sh"}
		r := review(t, hub, pull, agent, 0, []fakemodel.Turn{
			fakemodel.Call("try_proof", map[string]any{"path": "price.sh", "line": 1, "suggestion": "echo $(($1 - $2))", "proof": proof}),
			fakemodel.Call("submit_review", map[string]any{"summary": "One bug.", "findings": []any{
				map[string]any{"path": "price.sh", "line": 1, "body": "The discount is added.", "suggestion": "echo $(($1 - $2))", "proof": proof},
			}}),
			fakemodel.Say("Done."),
		}, "--prove", "--tools", "tools.yml")
		testkit.Contains(t, r.model.Results()[0], "would be reproduced")
		testkit.Contains(t, pull.OnlyComment().Body, mark)
	})
}
