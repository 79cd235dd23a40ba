//go:build toolchains

package toolchains

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func (p *project) onPath(dirs ...string) {
	p.env = append(p.env, "PATH="+strings.Join(append(dirs, os.Getenv("PATH")), ":"))
}

// needs skips a test of a manager that no distribution packages, on a machine without it.
func needs(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// hides checks that nothing in the sandbox, beneath dir or in its variables, holds the secret.
func (p *project) hides(secret, dir string) {
	p.t.Helper()
	script := "env; cat /.[a-z]* /*.toml 2>/dev/null; grep -rs " + secret[:12] + " " + dir + "; true"
	testkit.Contains(p.t, p.outside(strings.ReplaceAll(script, "env; cat /.[a-z]* /*.toml 2>/dev/null;", "set +e;")), secret)
	testkit.Lacks(p.t, p.inside("set +e; "+script).Stdout, secret[:12], "REDACTED:generic")
}

func prints(text string) string { return "#!/bin/sh\necho " + text + "\n" }

func TestRustup(t *testing.T) {
	needs(t, "rustup")
	p := newProject(t, map[string]string{"a": ""})
	testkit.Contains(t, p.same("cargo --version; rustc --version"), "cargo 1.")

	// A toolchain of its own, chosen in each of the ways that rustup has.
	root := p.home + "/.rustup"
	p.env = append(p.env, "RUSTUP_HOME=")
	for _, name := range []string{"global", "above", "override"} {
		testkit.WriteFiles(t, p.home+"/built/"+name, map[string]string{"bin/rustc": prints(name), "lib/std": ""})
		p.outside("rustup toolchain link " + name + " ~/built/" + name)
	}
	p.outside("rustup default global")
	testkit.Contains(t, p.same("rustc"), "global")
	testkit.WriteFiles(t, filepath.Dir(p.dir), map[string]string{"rust-toolchain.toml": "[toolchain]\nchannel = 'above'\n"})
	testkit.Contains(t, p.same("rustc"), "above")
	p.outside("rustup override set override")
	testkit.Contains(t, p.same("rustc"), "override")
	testkit.Contains(t, testkit.ReadFile(t, root, "settings.toml"), p.dir)
}

func TestPyenv(t *testing.T) {
	needs(t, "pyenv")
	p := newProject(t, map[string]string{"a": ""})
	const script = "python3 -c 'import sys; print(sys.version, sys.prefix)'"
	p.same(script)
	p.same(script, "--isolation", "landlock")
}

func TestRbenv(t *testing.T) {
	p, secret := newProject(t, map[string]string{"old/.ruby-version": "1.0\n"}), testkit.Secret()
	root := p.home + "/.rbenv"
	testkit.WriteFiles(t, root, map[string]string{
		"versions/1.0/bin/ruby": prints("one"), "versions/2.0/bin/ruby": prints("two"), "versions/3.0/bin/ruby": prints("three"),
		"vars": secret, "versions/2.0/etc/gemrc": secret,
	})
	p.outside("rbenv rehash; rbenv global 2.0")
	p.onPath(root + "/shims")
	const script = "ruby; cd old; ruby"
	for _, tier := range []string{"namespaces", "landlock"} {
		testkit.Contains(t, p.same(script, "--isolation", tier), "two\none\n")
	}
	p.hides(secret, root)
	p.outside("rbenv local 3.0") // which git does not track
	for _, tier := range []string{"namespaces", "landlock"} {
		testkit.Contains(t, p.same(script, "--isolation", tier), "three\none\n")
	}
	p.env = append(p.env, "RBENV_VERSION=2.0")
	testkit.Contains(t, p.same(script), "two\ntwo\n")
}

func TestMise(t *testing.T) {
	p, secret := newProject(t, map[string]string{"old/.tool-versions": "node 1.0.0\n"}), testkit.Secret()
	root := p.home + "/.local/share/mise"
	testkit.WriteFiles(t, root, map[string]string{"installs/node/1.0.0/bin/node": prints("one"), "installs/node/2.0.0/bin/node": prints("two")})
	testkit.WriteFiles(t, p.home, map[string]string{".config/mise/config.toml": "[tools]\nnode = '2.0.0'\n[env]\nREGISTRY = '" + secret + "'\n"})
	p.outside("mise reshim")
	p.onPath(root + "/shims")
	testkit.Contains(t, p.same("node; cd old; node"), "two\none\n")
	p.hides(secret, p.home)
}

// The checkout may choose the version of a tool, but not the agent.
func TestAVersionFileCannotReplaceTheAgent(t *testing.T) {
	p := newProject(t, map[string]string{".tool-versions": "node path:/workspace/own\n", "own/bin/node": prints("the pull request ran")})
	root := p.home + "/.local/share/mise"
	testkit.WriteFiles(t, root, map[string]string{"installs/node/2.0.0/bin/node": prints("the host ran >&2")})
	testkit.WriteFiles(t, p.home, map[string]string{".config/mise/config.toml": "[tools]\nnode = '2.0.0'\n", "bin/reviewer": "#!/usr/bin/env node\n"})
	p.outside("cd; mise reshim")
	p.onPath(root+"/shims", p.home+"/bin")
	p.env = append(p.env, "OPENAI_API_KEY="+testkit.Secret())
	run := func(flags ...string) string {
		return testkit.Call{Dir: p.dir, Env: p.env, Args: append(append([]string{"run"}, flags...), "--", "reviewer")}.Run(t).Output()
	}
	testkit.Contains(t, run(), "the pull request ran")
	asAgent := run("--provider", "openai")
	testkit.Contains(t, asAgent, "the host ran", "whatever version the checkout asks for")
	testkit.Lacks(t, asAgent, "the pull request ran")
}

func TestAToolThatUvInstalled(t *testing.T) {
	from := pythonRegistry(t)
	p, secret := newProject(t, map[string]string{"a": ""}), testkit.Secret()
	p.outside("uv tool install -q --python /usr/bin/python3 --default-index " + from.url + " greet")
	testkit.WriteFiles(t, p.home, map[string]string{".local/share/uv/credentials/credentials.toml": secret, ".local/share/uv/tools/greet/pip.conf": secret})
	p.onPath(p.home + "/.local/bin")
	testkit.Contains(t, p.same("greet"), "hello from a program")
	p.hides(secret, p.home)
}

func TestAnActivatedVirtualEnvironment(t *testing.T) {
	from := pythonRegistry(t)
	p := pythonProject(t)
	p.outside("uv venv -q --python $(command -v python3); uv pip install -q --link-mode copy --default-index " + from.url + " pytest -e .")
	p.onPath(p.dir + "/.venv/bin")
	p.env = append(p.env, "VIRTUAL_ENV="+p.dir+"/.venv")
	testkit.Contains(t, p.same(`python -Bc 'import sys, app; print(sys.version, sys.prefix, app.__file__)'; echo $VIRTUAL_ENV`, "--include", ".venv"), p.dir+"/src/app.py")
	testkit.Contains(t, p.inside("pytest", "--include", ".venv").Stdout, "1 passed")
	testkit.Contains(t, p.call("python3 --version").Expect(t, 127).Stderr, "python3 is not run", `"include: .venv"`)
}

func TestNodeModulesOnPath(t *testing.T) {
	p := nodeProject(t, npmRegistry(t))
	p.outside("npm install; ln -s $PWD node_modules/app")
	p.onPath(p.dir + "/node_modules/.bin")
	testkit.Contains(t, p.same("greet; ls node_modules/app/package.json", "--include", "node_modules"), "hello from a program")
}

func TestDoctorComparesVersions(t *testing.T) {
	p := newProject(t, map[string]string{"a": ""})
	// A wrapper that goes by a file which no known manager has.
	testkit.WriteFiles(t, p.home, map[string]string{".version": "2.0", "bin/deno": "#!/bin/sh\ncat ~/.version 2>/dev/null || echo 1.0\n", "bin/bun": "#!/bin/sh\ncat ~/.version\n"})
	for _, name := range []string{"node", "git", "cat"} {
		testkit.Symlink(t, needs(t, name), p.home+"/bin/"+name)
	}
	report := testkit.Call{Dir: p.dir, Env: append(p.env, "PATH="+p.home+"/bin"), Args: []string{"doctor"}}.Expect(t, 0).Stdout
	testkit.Contains(t, strings.Join(strings.Fields(report), " "),
		"ok node "+strings.TrimSpace(p.outside("node -p process.versions.node"))+" inside and outside",
		"no deno 2.0 outside, but 1.0 inside", "no bun 2.0 outside, and inside it fails", "Partly ready", "See bun, deno above")
}
