package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// toolThatRuns declares the parameters that run uses.
func toolThatRuns(run string) ([]Tool, error) {
	text := "tools:\n  t:\n    run: " + run + "\n    params:\n"
	for name, kind := range map[string]string{
		"s": "type: string", "t": "type: string", "file": "type: path", "n": "type: integer", "flag": "type: boolean, flag: -c",
		"mode": "type: enum, values: [-x, -u, -c]", "shell": "type: enum, values: [cat, sh]",
	} {
		if strings.Contains(run, "{"+name+"}") {
			text += fmt.Sprintf("      %s: {%s}\n", name, kind)
		}
	}
	return Parse("tools.yml", []byte(text), fakeModule)
}

func TestNoParameterIsCode(t *testing.T) {
	for run := range strings.Lines(`[sh, -c, -o, xtrace, "echo {s}"]
		[bash, -c, -O, extglob, +o, noglob, -e, --, "{s}"]
		[bash, -coo, xtrace, noglob, "{s}"]
		[bash, --rcfile, a, -lc, "cat {file}"]
		[dash, +c, "{s}"]
		[sh, "{flag}", "{s}"]
		[sh, "{mode}", "{s}"]
		[nice, "{shell}", -c, "{s}"]
		[busybox, ash, -c, "{s}"]
		[find, ., -exec, /bin/sh, -c, "{s}", ";"]
		[sh, -c, 'eval "$1"', sh, "{s}"]
		[sh, -c, '$1', sh, "{s}"]
		[sh, -c, 'bash -c "echo $1"', sh, "{s}"]
		[bash, -c, 'echo $(($1 + 1))', sh, "{s}"]
		[sh, -c, 'exec "$@"', sh, sh, -c, "{s}"]
		[env, -S, "echo {s}"]
		[env, -S, "sh -c", "{s}"]
		[env, "BASH_ENV={s}", bash, a.sh]
		[env, A=b, "{s}"]
		[timeout, -s, KILL, 5, "{s}"]
		[timeout, 5, watch, echo, "{s}"]
		[ssh, host, cat, "{file}"]
		[flock, a, -c, "{s}"]
		[python3, -W, ignore, -Ic, "{s}"]
		[python3, -c, "import sys; exec(sys.argv[1])", "{s}"]
		[python, -m, timeit, "{s}"]
		[node, -p, --no-warnings, "{s}"]
		[node, --import, "{s}", a.js]
		[perl, -e, "1;", -e, "{s}"]
		[perl, "-M{s}", a.pl]
		[ruby, -ne, "{s}"]
		[php8.2, -r, "{s}"]
		[lua5.4, -e, "{s}"]
		[deno, eval, "{s}"]
		[pwsh, -Command, echo, "{s}"]
		[awk, -F, ",", "/{s}/", a]
		[gawk, -f, a.awk, -e, "{s}"]
		[sed, -n, "s/a/{s}/p", a]
		[sed, -e, p, "--expression={s}", a]
		[git, -c, "alias.a=!{s}", a]
		[git, rebase, --exec, "{s}"]
		[go, test, "-exec={s}"]
		[make, --eval, "{s}"]`) {
		if _, err := toolThatRuns(strings.TrimSpace(run)); !strings.Contains(fmt.Sprint(err), "would be run as code") {
			t.Errorf("%s: %v", strings.TrimSpace(run), err)
		}
	}
}

func TestAParameterMayBeAnInterpretersArgument(t *testing.T) {
	for run := range strings.Lines(`[sh, -c, -o, xtrace, 'echo "$1"', sh, "{s}"]
		[bash, -eo, pipefail, -c, 'grep -e "x" -- "$1" | wc -l', bash, "{file}"]
		[bash, "{file}", "{s}"]
		[sh, -c, "head -n {n} a"]
		[python3, -c, "import sys; print(sys.argv)", "{s}"]
		[python3, -m, pytest, -k, "{s}", "{file}"]
		[node, a.js, "{s}"]
		[awk, -v, "x={s}", "$1 == x", "{file}"]
		[awk, "-F{s}", -f, a.awk, "{file}"]
		[sed, -n, "1,{n}p", "{file}"]
		[env, "NAME={s}", timeout, "{n}", go, test, -run, "{t}"]
		[timeout, 5, "./{file}"]
		[go, env, "{s}"]
		[grep, -r, ssh, "{file}"]
		[git, log, "--grep={s}", --, "{file}"]
		[make, "{s}", "NAME={t}"]`) {
		if _, err := toolThatRuns(strings.TrimSpace(run)); err != nil {
			t.Errorf("%s: %v", strings.TrimSpace(run), err)
		}
	}
}

func TestAValueThatMakesCodeOfACallIsRefused(t *testing.T) {
	for run, vs := range map[string]values{
		`[sh, "{s}", "{t}"]`:       {"s": "+c", "t": "id"},
		`[sh, "{s}-c", "{t}"]`:     {"s": "", "t": "id"},
		`[make, "{s}"]`:            {"s": "CC=id"},
		`[make, test, "NAME={s}"]`: {"s": "$(shell id)"},
	} {
		tools, err := toolThatRuns(run)
		if err != nil {
			t.Fatal(run, err)
		}
		_, err = expand(tools[0].run, vs)
		testkit.Contains(t, fmt.Sprint(run, err), "would be run as code")
	}
}
