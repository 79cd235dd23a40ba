//go:build linux

package toolchain

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

const program = "#!/bin/sh\n"

// newHost makes a home directory with the files and a checkout, src/app, that
// tracks none. In the variables, ~ stands for that directory.
func newHost(t *testing.T, files map[string]string, environ ...string) (h Host, home string) {
	home = trust.Real(t.TempDir())
	testkit.WriteFiles(t, home, map[string]string{"src/app/README": ""})
	testkit.WriteFiles(t, home, files)
	checkout := home + "/src/app"
	h = Host{
		Environ: []string{"HOME=" + home}, Boundary: trust.Around(checkout), Dir: checkout, Isolation: runner.Landlock,
		MayShow: func(string) error { return nil },
	}
	for _, variable := range environ {
		h.Environ = append(h.Environ, strings.ReplaceAll(variable, "~", home))
	}
	return h, home
}

func find(h Host) *Set {
	return ReadPath(h).Find(Tree{Root: h.Dir, Has: func(string) bool { return false }})
}

func lost(s *Set) (names []string) {
	for _, e := range s.path {
		names = append(names, e.lost...)
	}
	return names
}

func TestTheNearestVersionOfEachToolWins(t *testing.T) {
	h, _ := newHost(t, map[string]string{
		".asdf/shims/node": program, ".asdf/installs/nodejs/20/bin/node": program, ".asdfrc": "legacy_version_file = yes\nother = private\n",
		"src/app/.tool-versions": "# a comment\nnodejs 22 # and another\n\n", "src/.tool-versions": "nodejs 20\nruby 3", ".tool-versions": "ruby 2\ngolang 1\n", "src/.nvmrc": "18\n",
	}, "PATH=~/.asdf/shims")
	want := map[string]string{".tool-versions": "nodejs 22\nruby 3\ngolang 1\n", ".asdfrc": "legacy_version_file = yes\n", ".nvmrc": "18\n"}
	if got := find(h).Files(); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAVersionFileIsNotReadThroughTheCheckoutsLink(t *testing.T) {
	h, home := newHost(t, map[string]string{".pyenv/shims/python": program, ".pyenv/versions/3/bin/python": program, "private": "text\n"}, "PATH=~/.pyenv/shims")
	testkit.Symlink(t, home+"/private", h.Dir+"/.python-version")
	if got := find(h).Files(); len(got) > 0 {
		t.Errorf("the checkout's link gave %q", got)
	}
	testkit.Symlink(t, home+"/private", home+"/src/.python-version")
	if got := find(h).Files()[".python-version"]; got != "text\n" {
		t.Errorf("the host's own link gave %q", got)
	}
}

func TestOnlyVersionsAreTakenFromMisesFiles(t *testing.T) {
	got := miseVersions([]string{
		"[tools]\nnode = '22'\n'npm:x[token=private]' = {version = '1', key = 'private'}\n'asdf:https://private@example.test/p' = '1'\n[env]\nA = 'private'\n",
		"not TOML", "[tools]\nnode = '20'\npython = ['3.12', {version = '3.11'}]\n",
	})
	if want := "[tools]\nnode = ['22']\n'npm:x' = ['1']\npython = ['3.12', '3.11']\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatWouldBeAnotherVersionGetsAStandIn(t *testing.T) {
	files := map[string]string{
		"own/bin/node": program, "own/bin/python3.12": program, "own/bin/go": program, "own/bin/other": program, "links/README": "", "src/app/.venv/bin/python3.12": program,
		"system/node": program, "system/python3.12": program, "system/other": program,
	}
	for name, c := range map[string]struct {
		first, link string
		forAgent    bool
		want        []string
	}{
		"a directory beyond the ceiling": {first: "~/own/bin", want: []string{"node", "python3.12"}},
		"an agent keeps a Node":          {first: "~/own/bin", forAgent: true, want: []string{"python3.12"}},
		"an untracked directory":         {first: "~/src/app/.venv/bin", want: []string{"python3.12"}},
		"the same by a relative path":    {first: ".venv/bin", want: []string{"python3.12"}},
		"a link to what is not shown":    {first: "~/links", link: "own/bin/python3.12", want: []string{"python3.12"}},
		"a link into the checkout":       {first: "~/links", link: "src/app/.venv/bin/python3.12", want: []string{"python3.12"}},
		"a link to what is shown":        {first: "~/links", link: "system/node"},
		"a link that fails outside too":  {first: "~/links", link: "own/gone/node"},
	} {
		t.Run(name, func(t *testing.T) {
			h, home := newHost(t, files, "PATH="+c.first+":~/system")
			h.ForAgent, h.MayShow = c.forAgent, func(path string) error {
				if trust.Within(path, home+"/own") {
					return errors.New("not granted")
				}
				return nil
			}
			if c.link != "" {
				testkit.Symlink(t, filepath.Join(home, c.link), filepath.Join(home, "links", filepath.Base(c.link)))
			}
			if got := lost(find(h)); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyABuildsPathLeadsIntoTheCheckout(t *testing.T) {
	h, home := newHost(t, map[string]string{"bin/tool": program}, "PATH=~/src/app/.venv/bin:relative:~/bin", "VIRTUAL_ENV=~/src/app/.venv")
	env := func() string {
		return strings.Join(Shown{find(h), "/"}.Env(runner.Paths{Workspace: "/workspace"}), "\n") + "\n"
	}
	testkit.Contains(t, env(), "\nPATH=/workspace/.venv/bin:relative:"+home+"/bin\n", "VIRTUAL_ENV=/workspace/.venv\n")
	h.ForAgent = true
	testkit.Contains(t, env(), "\nPATH="+home+"/bin\n")
	testkit.Lacks(t, env(), "VIRTUAL_ENV")
}

func TestTheInterpreterThatEnvLooksUp(t *testing.T) {
	script := t.TempDir() + "/script"
	for text, want := range map[string]string{
		"#!/usr/bin/env node\n": "node", "#! /bin/env -S A=b node --flag\r\n": "node", "#!/usr/bin/node a\n": "", "#!/usr/bin/env\nnode\n": "", "env node\n": "", "": "",
	} {
		if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := interpreter(script); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
