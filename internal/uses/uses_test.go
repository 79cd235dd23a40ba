//go:build unix

package uses

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// onDisk is a Host whose Actions lie in one directory, and whose Node is sh.
type onDisk struct{ root *os.Root }

func (d onDisk) Fetch(r Reference) (Files, error) {
	return Files{Root: d.root, At: d.root.Name(), Path: r.Path}, nil
}
func (onDisk) Node(string) (string, error) { return "/bin/sh", nil }
func (onDisk) Note(string)                 {}

func newOnDisk(t testing.TB, files map[string]string) onDisk {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, files)
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return onDisk{root}
}

func TestPostScriptsRunLastAndInReverseWithTheirOwnState(t *testing.T) {
	const outer = "\ufeffruns:\r\n  using: Composite\r\n  steps:\r\n    - {uses: ./js, with: {name: one}}\r\n    - {uses: ./js, with: {Name: two}}\r\n" +
		"    - {uses: ./picky, with: {name: three}}\r\n    - {run: 'exit ${{ inputs.status }}', shell: sh}\r\n    - {uses: ./js}\r\n"
	host := newOnDisk(t, map[string]string{
		"outer/action.yml": outer,
		"js/action.yml":    "inputs: {name: {default: last}}\nruns: {using: node20, pre: ../pre, pre-if: inputs.name == 'one', main: ../main, post: ../post}",
		"picky/action.yml": "runs: {using: node24, main: ../main, post: ../post, post-if: success()}",
		"pre":              `printf 'pre ' >>"$LOG"`,
		"main":             `printf '%s ' "$INPUT_NAME" >>"$LOG"; echo "was=$INPUT_NAME" >>"$GITHUB_STATE"`,
		"post":             `printf '/%s ' "$STATE_was" >>"$LOG"`,
	})
	for status, want := range map[string]string{"0": "pre one two three last /last /three /two /one ", "5": "pre one two three /two /one "} {
		call, log := Call{With: map[string]string{"status": status}}, t.TempDir()+"/log"
		var err error
		if call.Action, err = Load(host, "./outer", call.With); err != nil {
			t.Fatal(err)
		}
		err = call.run([]string{"PATH=" + os.Getenv("PATH"), "LOG=" + log, "GITHUB_OUTPUT=" + os.DevNull, "GITHUB_STEP_SUMMARY=" + os.DevNull})
		if got := testkit.ReadFile(t, log); got != want || statusOf(err) != int(status[0]-'0') {
			t.Errorf("with the status %s: %q, %v", status, got, err)
		}
	}
}

func FuzzReference(f *testing.F) {
	f.Add("octo/demo/a/b@releases/v1")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseReference(text)
		if err == nil && r.Repository != "" && (!fs.ValidPath(r.Repository) || !fs.ValidPath(r.Path) || strings.ContainsAny(r.Repository+r.Ref, ":*^?#% \n") || r.Ref[0] == '-') {
			t.Errorf("%q gives %+v", text, r)
		}
	})
}

func FuzzMetadata(f *testing.F) {
	f.Add("inputs: {a: {default: 1.10}, b: }\noutputs: {c: {value: x}}\nruns: {using: composite, steps: [{run: a, shell: sh, env: {A: 1}}, {uses: ./}]}")
	host := newOnDisk(f, nil)
	f.Fuzz(func(t *testing.T, metadata string) {
		testkit.WriteFiles(t, host.root.Name(), map[string]string{"action.yml": metadata})
		if action, err := Load(host, "./", nil); (action == nil) == (err == nil) {
			t.Errorf("got %v and %v", action, err)
		}
	})
}
