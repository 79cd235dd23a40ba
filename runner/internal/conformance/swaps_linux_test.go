package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// link makes links beneath dir, from pairs of a name and a target.
func link(dir string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		name := filepath.Join(dir, pairs[i])
		check(errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(pairs[i+1], name)))
	}
}

func TestALinkChangesWithItsTarget(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		for name, c := range map[string]struct {
			links  []string
			script string
			want   string // the link that is blamed
		}{
			"made":                   {[]string{"conf", "gen/c"}, `mkdir gen; echo x >gen/c`, "conf"},
			"made, named and undone": {[]string{"conf", "gen/c"}, `mkdir gen; echo x >gen/c; cat conf; rm -r gen`, "conf"},
			"made and left a while":  {[]string{"conf", "gen/c"}, `mkdir gen; echo x >gen/c; sleep 100; rm -r gen`, "conf"},
			"made a link":            {[]string{"docs/conf", "../c"}, `ln -s /proc/self/cwd/x c`, "docs/conf"},
			"rewritten":              {[]string{"conf", "docs/x.md"}, `echo y >docs/x.md`, "conf"},
			"rewritten and named":    {[]string{"conf", "docs/x.md"}, `echo y >docs/x.md; cat conf`, "conf"},
			"absolute":               {[]string{"conf", "/proc/self/root/w/docs/x.md"}, `rm docs/x.md`, "conf"},
			"a chain":                {[]string{"conf", "docs/l", "docs/l", "x.md"}, `echo y >docs/x.md`, "conf"},
			"the middle of a chain":  {[]string{"conf", "docs/l", "docs/l", "../file"}, `rm docs/l; echo y >docs/l`, "conf"},
			"a directory":            {[]string{"conf", "docs"}, `echo y >docs/x.md`, "conf"},
			"a new directory":        {[]string{"conf", "gen"}, `mkdir gen`, "conf"},
			"a link in a directory":  {[]string{"conf", "docs/d", "docs/d/l", "../new"}, `echo y >docs/new`, "conf"},
			"a way with dots":        {[]string{"conf", "gen/../file"}, `mkdir gen`, "conf"},

			"another file is made":      {[]string{"conf", "gen/c"}, `mkdir gen; echo x >gen/d`, ""},
			"another file is rewritten": {[]string{"conf", "docs/x.md"}, `echo y >docs/y.md`, ""},
			"a directory gets a file":   {[]string{"conf", "docs"}, `echo y >docs/new`, ""},
			"the link is writable too":  {[]string{"docs/a", "x.md", "docs/b", "new", "docs/loop", "loop"}, `echo y >docs/x.md; echo y >docs/new`, ""},
		} {
			t.Run(name, func(t *testing.T) {
				d := newDecoys(t)
				link(d.Tree, c.links...)
				_, use := tier.overlay(t, d)
				o := tier.observe(t, d, use, "sh", "-ec", c.script)
				got := ""
				if len(o.Violations) > 0 {
					got = o.Violations[0].Path
				}
				if got != c.want || o.output != "" {
					t.Errorf("got %+v and the output %q, want a violation at %q", o.Violations, o.output, c.want)
				}
			})
		}

		d := newDecoys(t)
		link(d.Tree, "new", "gen/c", "old", "docs/x.md")
		w, _ := tier.overlay(t, d)
		check(expectError(w.WriteFile("gen/c", nil, 0o644), runner.Violation{Path: "new", Target: "gen/c"}))
		check(expectError(w.WriteFile("docs/x.md", nil, 0o644), runner.Violation{Path: "old", Target: "docs/x.md"}))
		check(w.WriteFile("gen/d", nil, 0o644))

		for target, script := range map[string]string{"build/c": `echo x >build/c`, "/tmp/c": `echo x >/tmp/c`, "../../../fumehood/home/c": `echo x >~/c; cat conf`} {
			d := newDecoys(t)
			check(os.Mkdir(d.Tree+"/build", 0o755))
			link(d.Tree, "conf", target)
			o := tier.observe(t, d, func(c *runner.Config) { c.Scratch = []string{"build"} }, "sh", "-ec", script)
			testkit.Contains(t, o.output+fmt.Sprint(o.Violations), `[the snapshotted link "conf" was changed through its target`)
		}
	})
}

func TestWhatWasApprovedIsWhatRuns(t *testing.T) {
	const prepare = `cd; mkdir d e; printf '#!/bin/sh\necho honest\n' >d/job; printf '#!/bin/sh\necho swapped\n' >e/job; chmod +x ?/job; ln -s d l; `
	eachTier(t, func(t *testing.T, tier tier) {
		for _, c := range []struct{ command, swap, want string }{
			{"d/job", ":", "honest"},
			{"sh -e l/job", "touch d/other", "honest"},
			{"d/job", "cat e/job >d/job", "changed while"},
			{"d/job", "mv e/job d/job", "changed while"},
			{"sh -e d/job", "mv d old; mv e d", "changed while"},
			{"sh l/job", "ln -sfn e l", "changed while"},
			{"sh d/job", "exec 3<>d/job", "changed while"},
			{"sh d/new", "cp e/job d/new", "changed while"},
			{"timeout 100 bash d/job", "cp e/job d/job", "changed while"},
		} {
			stdin, asked := io.Pipe()
			swapped, stdout := io.Pipe()
			sandbox := tier.sandbox(t, newDecoys(t), func(config *runner.Config) {
				config.Rules.Ask = []runner.Rule{{"job"}, {"sh", "*", "?/*"}, {"timeout"}}
				config.Ask = func(context.Context, runner.Exec) bool {
					asked.Close()
					return errorOf(swapped.Read(make([]byte, 8))) == nil
				}
			})
			var output strings.Builder
			must(sandbox.Run(t.Context(), runner.Command{
				Args:  []string{"bash", "-c", prepare + c.command + " >&2 & read; " + c.swap + "; echo; wait"},
				Stdin: stdin, Stdout: stdout, Stderr: &output,
			}))
			if got := output.String(); !strings.Contains(got, c.want) || strings.Contains(got, "swapped") {
				t.Errorf("%s, then %s: got %q, want %q", c.command, c.swap, got, c.want)
			}
		}
	})
}

// A shell reads its script piece by piece, long after the answer.
func TestAnApprovedScriptCannotChangeWhileItRuns(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		const script = `cd; mkfifo begun go; printf '#!/usr/bin/env bash\necho >begun; read <go\n' >job; chmod +x job
			./job & read <begun; echo 'echo swapped' >>job; echo 1<>go; sleep 0.1; exec 3<>go; echo >&3; wait`
		testkit.Contains(t, tier.observe(t, newDecoys(t), nil, "bash", "-c", script).output, "swapped")
		o := tier.observe(t, newDecoys(t), func(c *runner.Config) {
			c.Rules.Ask, c.Ask = []runner.Rule{{"job"}}, func(context.Context, runner.Exec) bool { return true }
		}, "bash", "-c", script)
		testkit.Lacks(t, o.output, "swapped\n")
		testkit.Contains(t, fmt.Sprint(o.events), "its script changed after it was approved")
	})
}

func TestAFailedReadIsNoEndOfInput(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		broken := errors.New("the disk is gone")
		var output strings.Builder
		_, err := tier.sandbox(t, newDecoys(t), nil).Run(t.Context(), runner.Command{
			Args: []string{"sh", "-c", "cat >/dev/null; echo complete"}, Stdout: &output,
			Stdin: io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)),
		})
		check(errors.Join(expectError(err, broken), expect(output.String(), "")))
	})
}
