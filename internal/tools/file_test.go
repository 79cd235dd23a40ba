package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const sampleFile = `version: 1
tools:
  test:
    description: Run one package's tests
    run: [go, test, "{verbose}", "-count={count}", -run, "{name}", "./{dir}"]
    params:
      dir:  &path {type: path}
      name: {type: string, pattern: "[A-Za-z0-9_-]+", max-length: 8}
      count: {type: integer, min: 1, max: 5, default: 1}
      verbose: {type: boolean, flag: -v, default: false}
    timeout: 90s

  mixed:
    run: [echo, "{a}{b}", "{file}", "{n}", "{mode}", "--x={b}", "${HOME} {{a}} {}", 1.10]
    params:
      a: {type: string, default: ""}
      b: {type: string, default: b}
      n: {type: integer, min: -5, default: 0}
      mode: {type: enum, values: [-q, 010], default: 010}
      file: *path
`

func fakeModule(path string) ([]byte, error) {
	if path == "missing.wasm" {
		return nil, errors.New("no such file")
	}
	return []byte(map[string]string{"ok.wasm": "\x00asm\x01\x00\x00\x00"}[path]), nil
}

func mustParse(t testing.TB, text string) []Tool {
	t.Helper()
	tools, err := Parse("tools.yml", []byte(text), fakeModule)
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func (t Tool) argv(arguments string) ([]string, error) {
	vs, err := t.params.check(json.RawMessage(arguments), "/work")
	if err != nil {
		return nil, err
	}
	return expand(t.run, vs)
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		sampleFile, utf16, "\ufeff" + strings.ReplaceAll(sampleFile, "\n", " \r\n"), "---\n# Ours\n" + sampleFile + "\n\n",
		strings.NewReplacer("max-length", "Max_Length", "type: path", "Type: Path").Replace(sampleFile),
	} {
		test := mustParse(t, text)[0]
		argv, err := test.argv(`{"dir":"a","name":"T"}`)
		if got := strings.Join(argv, " "); got != "go test -count=1 -run T ./a" || test.timeout != 90*time.Second {
			t.Errorf("%.30q: %q, %v, timeout %s", text, got, err, test.timeout)
		}
	}
	if tools := mustParse(t, "tools: {}"); len(tools) != 0 {
		t.Errorf("an empty file declares %v", tools)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const head = "tools:\n  t:\n"
	const withX = head + "    params: {x: {type: string}}\n"
	const runX = head + "    run: [echo, '{x}']\n    params:\n      x:\n"
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "tools is missing"},
		{"tool:\n  a: b", 1, `no key "tool"`},
		{"version: 2\ntools: {}", 1, "version 1"},
		{"tools: {}\n---\ntools: {}", 3, "one YAML document"},
		{"tools: [a]", 1, "name: value"},
		{"tools:\n\tt: 1", 2, "not valid YAML"},
		{"tools:\n  a b: {run: [x]}", 2, "a name is"},
		{"tools:\n  read_file: {run: [x]}", 2, "built-in"},
		{head + "    run: [x]\n  t:\n    run: [y]", 4, "already defined"},
		{head + "    description: d", 2, "needs a command"},
		{head + "    run: go test", 3, "must be a list"},
		{head + "    run: [echo, {x}]", 3, "quote"},
		{head + "    run: [echo, *x]", 3, "anchor"},
		{head + "    run:\n      - echo\n      - '{y}'", 5, "{y} is not among"},
		{head + "    run: [x]\n    timeout: 5", 4, "90s"},
		{head + "    run: [x]\n    max-memory: 5", 4, "512MiB"},
		{head + "    run: [x]\n    ask: maybe", 4, "true or false"},
		{head + "    run: [x]\n    ask:", 4, "no value"},
		{head + "    run: [x]\n    ask: true\n    Ask: false", 5, "already set"},
		{head + "    run: [x]\n    asks: true", 4, `no key "asks"`},
		{head + "    wasm: missing.wasm", 3, "no such file"},
		{head + "    wasm: text.wat", 3, "not a binary Wasm"},
		{head + "    wasm: ok.wasm\n    max-memory: 5GiB", 4, "4GiB"},
		{withX + "    run: [echo]", 3, "never used"},
		{withX + "    run: ['{x}']", 4, "is the program"},
		{withX + "    run: [ls, '--{x}']", 4, "name an option"},
		{withX + "    run: [sh, -c, 'cat {x}']", 4, "run as code by sh"},
		{withX + "    run: [env, /bin/bash, -o, pipefail, -ec, --, '{x}']", 4, "run as code"},
		{withX + "    run: [python3.12, '-cprint({x})']", 4, "run as code"},
		{withX + "    run: [node, '--eval={x}']", 4, "run as code"},
		{runX + "        pattern: a", 5, "needs a type"},
		{runX + "        type: float", 6, "needs a type"},
		{runX + "        type: enum", 5, "needs values"},
		{runX + "        type: integer\n        pattern: a", 7, `no key "pattern"`},
		{runX + "        type: integer\n        min: 2\n        max: 1", 5, "above its max"},
		{runX + "        type: string\n        pattern: 'a)|(b'", 7, "RE2"},
		{runX + "        type: string\n        max-length: 0", 7, "from 1 to"},
		{runX + "        type: path\n        default: ../x", 7, "inside the workspace"},
	} {
		_, err := Parse("tools.yml", []byte(c.text), fakeModule)
		if err == nil {
			t.Errorf("accepted:\n%s", c.text)
			continue
		}
		testkit.Contains(t, err.Error(), fmt.Sprintf("tools.yml:%d: ", c.line), c.want)
	}
	mustParse(t, withX+`    run: [sh, -c, 'cat "$1"', sh, "{x}"]`)

	secret := testkit.Secret()
	for _, text := range []string{secret + ": 1", "a: [" + secret, strings.Repeat("#", MaxFileSize+1)} {
		_, err := Parse("tools.yml", []byte(text), fakeModule)
		testkit.Contains(t, fmt.Sprint(err), "tools.yml")
		testkit.Lacks(t, fmt.Sprint(err), secret)
	}
}

func TestValuesFillOneArgument(t *testing.T) {
	tools := mustParse(t, sampleFile)
	test, mixed := tools[0], tools[1]
	const rest = "|${HOME} {a} {}|1.10"
	for _, c := range []struct {
		tool            Tool
		arguments, want string
	}{
		{test, `{"dir":"/work/a/../b/","name":"T","count":2.0,"verbose":true}`, "go|test|-v|-count=2|-run|T|./b"},
		{test, `{"dir":"/work","name":"T","count":null}`, "go|test|-count=1|-run|T|./."},
		{mixed, `{"a":"$(id); x","b":"-{file}","file":"-rf","mode":"-q"}`, "echo|$(id); x-{file}|./-rf|0|-q|--x=-{file}" + rest},
		{mixed, `{"file":"@options"}`, "echo|b|./@options|0|010|--x=b" + rest},

		{test, `{"dir":"a","name":"-exec"}`, `name cannot begin with "-"`},
		{mixed, `{"file":"f","b":"-x"}`, `b cannot begin with "-"`},
		{mixed, `{"file":"f","n":-1}`, `n cannot begin with "-"`},
		{test, `{"dir":"a","name":"T;id"}`, "name must match"},
		{test, `{"dir":"a","name":"T\n"}`, "name must match"},
		{test, `{"dir":"a","name":"Toolongname"}`, "at most 8 characters"},
		{mixed, `{"file":"f","a":"` + strings.Repeat("a", 1025) + `"}`, "at most 1024 characters"},
		{mixed, `{"file":"f","a":"a\nb"}`, "one line"},
		{mixed, `{"file":"f","mode":10}`, `one of the strings ["-q" "010"]`},
		{test, `{"dir":"a/../..","name":"T"}`, "inside the workspace"},
		{test, `{"dir":"/workshop","name":"T"}`, "inside the workspace"},
		{test, `{"dir":"a","name":"T","count":6}`, "from 1 to 5"},
		{test, `{"dir":"a","name":"T","count":"2"}`, "from 1 to 5"},
		{test, `{"dir":"a","name":"T","count":1.5}`, "from 1 to 5"},
		{test, `{"dir":"a","name":"T","verbose":"true"}`, "true or false"},
		{test, `{"Dir":"a","name":["T"]}`, "no parameter [\"Dir\"]; the parameters are dir, name, count, verbose\ndir is required (path)\nname must be a string"},
		{test, `["a"]`, "JSON object"},
	} {
		argv, err := c.tool.argv(c.arguments)
		if strings.Contains(c.want, "|") {
			if got := strings.Join(argv, "|"); got != c.want {
				t.Errorf("%s: %q, %v; want %q", c.arguments, got, err, c.want)
			}
		} else {
			testkit.Contains(t, fmt.Sprint(err), c.want)
		}
	}
}

// FuzzValidator checks that no accepted call changes the shape of its command.
func FuzzValidator(f *testing.F) {
	for _, seed := range []string{
		`{"file":"a"}`, `{"file":"-a","a":"","b":"x"}`, `{"file":"/work/../x","n":1e3}`, `{"file":"a/./b","mode":"-q","a":"\u0000"}`, `null`,
	} {
		f.Add(seed)
	}
	mixed := mustParse(f, sampleFile)[1]
	f.Fuzz(func(t *testing.T, arguments string) {
		argv, err := mixed.argv(arguments)
		if err != nil {
			return
		}
		if len(argv) != len(mixed.run) || strings.ContainsAny(strings.Join(argv, ""), "\x00\n") {
			t.Fatalf("argv %q", argv)
		}
		for _, arg := range argv[1:4] {
			if strings.HasPrefix(arg, "-") || len([]rune(arg)) > 2*defaultMaxLength {
				t.Errorf("argument %q", arg)
			}
		}
		if file := argv[2]; strings.HasPrefix(file, "/") || slices.Contains(strings.Split(file, "/"), "..") {
			t.Errorf("path %q", file)
		}
		if !slices.Contains([]string{"-q", "010"}, argv[4]) {
			t.Errorf("enum %q", argv[4])
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(sampleFile)
	f.Add("tools: &a {t: {run: [*a], wasm: ok.wasm, params: *a}}")
	f.Fuzz(func(t *testing.T, text string) {
		tools, err := Parse("tools.yml", []byte(text), fakeModule)
		if err != nil && !strings.HasPrefix(err.Error(), "tools.yml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, tool := range tools {
			if _, err := json.Marshal(tool.params.schema()); err != nil {
				t.Error(err)
			}
		}
	})
}
