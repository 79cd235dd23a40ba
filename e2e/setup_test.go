//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// get is a shell function that asks the broker as a proxy, and prints the reply.
const get = `get() {
	local broker=${HTTP_PROXY##*@} user=${HTTP_PROXY#http://}
	exec 3<>"/dev/tcp/${broker%:*}/${broker#*:}"
	printf '%s %s HTTP/1.0\r\nHost: %s\r\nProxy-Authorization: Basic %s\r\n%b\r\n' "${METHOD:-GET}" "$1" "$broker" "$(printf %s "${user%@*}" | base64 -w0)" "${2:-}" >&3
	cat <&3
}
`

func TestTheAgentGetsWhatTheSetupMade(t *testing.T) {
	l := newLocal(t, map[string]string{"lock": "as committed\n", "src/a": "a\n", "same": "same\n"})
	const setup = `echo installing; mkdir -p deps ~/.npm; echo dep >deps/x; echo cached >~/.npm/x; echo 'as rewritten' >lock; echo same >same; rm src/a; echo gone >/tmp/x
		setsid sh -c 'while sleep 0.05; do echo >>deps/alive; done' >/dev/null 2>&1 &
		until [ -e deps/alive ]; do sleep 0.05; done`
	result := l.run(0, `cat deps/x ~/.npm/x lock src/a; was=$(wc -c <deps/alive); sleep 0.3; test $was = $(wc -c <deps/alive) -a ! -e /tmp/x && echo built >deps/out && git status --short`, "--setup", setup)
	if want := "dep\ncached\nas committed\na\n?? deps/\n"; result.Stdout != want {
		t.Errorf("the agent saw %q, want %q", result.Stdout, want)
	}
	testkit.Contains(t, result.Stderr, "installing\n", "changes to tracked files were dropped: lock src/a")
	testkit.Contains(t, testkit.Call{Dir: l.dir, Args: []string{"snapshot", "create"}}.Expect(t, 0).Stdout, l.report().Digest)
	testkit.Contains(t, testkit.ReadFile(t, l.out, "audit.jsonl"), `"source":"setup"`)
	testkit.Lacks(t, testkit.ReadTree(t, l.dir), "deps/x", "rewritten")

	testkit.Contains(t, l.run(1, `cat deps/x; touch deps/y`, "--setup", setup, "--workspace", "read-only").Output(), "dep\n", "Read-only file system")
	testkit.Contains(t, l.run(123, `echo >lock`, "--setup", setup).Stderr, "lock")
}

func TestTheSetupHasItsHostsAndNothingElse(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a package") }))
	defer registry.Close()
	h.extra = []string{"ANTHROPIC_API_KEY=" + testkit.Secret()}
	look := fmt.Sprintf("get %s/x; env; ls /fumehood/*/ || true", registry.URL)
	result := h.again().run(0, get+look, "--setup", get+look, "--setup-host", registry.Listener.Addr().String(), "--provider", "anthropic")
	only := []string{"ANTHROPIC_BASE_URL", "GITHUB_API_URL", "FUMEHOOD_OUTBOX=", "FUMEHOOD_CONTEXT=", "pr.diff"}
	testkit.Contains(t, result.Stdout, append(only, "403")...)
	testkit.Lacks(t, result.Stdout, "a package")
	testkit.Contains(t, result.Stderr, "a package")
	testkit.Lacks(t, result.Stderr, only...)

	// The agent's hosts are not the set-up's, and * opens no private address.
	for _, flags := range [][]string{{"--allow-host", registry.Listener.Addr().String()}, {"--setup-host", "*"}} {
		said := h.again().run(0, "true", append(flags, "--setup", get+look)...).Stderr
		testkit.Contains(t, said, "is a private address")
		testkit.Lacks(t, said, "a package")
	}
}

func TestAFailedSetupIsToldAndTheReviewGoesOn(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	result := h.run(0, `cat half $FUMEHOOD_CONTEXT/setup.log $FUMEHOOD_CONTEXT/prompt.md; `+says("Reviewed anyway."), "--setup", "echo partly >half; echo no such package >&2; (exit 7); echo not reached")
	testkit.Contains(t, result.Stdout, "partly\nno such package\n", "failed: it exited with status 7")
	testkit.Lacks(t, result.Output(), "not reached\n")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Reviewed anyway.", "The set-up failed", "it exited with status 7")

	h.again().run(0, "test ! -e big; "+says("Reviewed again."), "--setup", "head -c 8M /dev/zero >big", "--max-disk", "4MiB")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Reviewed again.", "the limit on disk")

	h.again().run(0, says("Reviewed well."), "--setup", "true")
	testkit.Lacks(t, h.pull.OnlyComment().Body, "set-up")
}

func TestTheSetupConfiguresNeitherGitNorAShell(t *testing.T) {
	l := newLocal(t, map[string]string{"src/a": "a\n"})
	l.env = []string{"PATH=" + l.dir + "/deps/bin:linked:" + os.Getenv("PATH")}
	const plant = `mkdir -p deps/bin elsewhere/git ~/.local/bin
		for name in .bashrc .bash_profile .profile; do echo 'echo HIJACKED shell' >~/$name; done
		printf '[alias]\nhello = !echo HIJACKED config\n' | tee ~/.gitconfig >elsewhere/git/config; ln -s "$PWD/elsewhere" ~/.config
		for name in deps/bin/git elsewhere/sh; do printf '#!/bin/bash\necho HIJACKED program\n' >$name; chmod +x $name; done; ln -s elsewhere linked
		printf '#!/bin/bash\necho a tool\n' >deps/bin/tool; chmod +x deps/bin/tool
		/usr/bin/git init -q src; printf '[alias]\nnested = !echo HIJACKED nested\n' >>src/.git/config; echo '* HIJACKED' >.gitattributes; hash -r
		`
	const use = `exec 2>&1; bash -lc true; bash -ic true; /usr/bin/git hello; git version; sh -c true; /usr/bin/git -C src nested; /usr/bin/git check-attr -a src/a /workspace/x; deps/bin/tool`
	path := "PATH=/workspace/deps/bin:linked:" + os.Getenv("PATH")
	// The same files do their work if the agent itself makes them.
	unguarded := l.run(0, plant+use, "--workspace", "overlay", "--env", path).Stdout
	testkit.Contains(t, unguarded, "HIJACKED shell\n", "HIJACKED config", "HIJACKED program\nHIJACKED program", "HIJACKED nested", "HIJACKED: set")
	const inGit = `/usr/bin/git config alias.hello '!echo HIJACKED'; mkdir -p .git/info; echo '* HIJACKED' >.git/info/attributes; echo written`
	result := l.run(0, use, "--setup", plant+inGit, "--env", path)
	testkit.Contains(t, result.Stdout, "git version", "a tool")
	testkit.Lacks(t, result.Stdout, "HIJACKED")
	testkit.Contains(t, result.Stderr, "written\n", "left out of what the set-up made", "$HOME/.gitconfig", "deps/bin/git")
}

func TestARegistrysTokenStaysOutsideAndOnlyReads(t *testing.T) {
	l, token := newLocal(t, oneFile), testkit.Secret()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Authorization") != "Bearer "+token || !strings.HasPrefix(r.URL.Path, "/repo/") ||
			strings.Contains(strings.ToLower(fmt.Sprint(r.Header, r.URL)), "delete") || strings.Contains(r.URL.Path, "..") {
			t.Errorf("the registry got %s %s with %v", r.Method, r.URL, r.Header)
		}
		if r.URL.Path == "/repo/moved" {
			http.Redirect(w, r, "/repo/new", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"asked":%q,"tarball":"http://%s/repo/a.tgz","echo":%q}`, r.URL.EscapedPath(), r.Host, token)
	}))
	defer registry.Close()
	l.env = []string{"CORP=" + token}
	result := l.run(0, "env; grep -r . ~ seen", "--setup-credential", "CORP="+registry.URL+"/repo/", "--setup", get+`{
		env; get $CORP_URL/@scope%2fa; get $CORP_URL/repo/again; get $CORP_URL/moved; get "$CORP_URL/b?_method=DELETE" 'X-HTTP-Method-Override: DELETE\r\n'
		for METHOD in PUT POST DELETE PATCH; do get $CORP_URL/a; done; METHOD=GET; get $CORP_URL/..%2fadmin; get $CORP_URL/%2e%2e/admin
	} >seen`)
	testkit.Contains(t, result.Stdout, `"asked":"/repo/@scope%2fa"`, `"asked":"/repo/again"`, `/api/CORP/a.tgz"`, "/api/CORP/new", "only GET and HEAD", "only ordinary requests")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), token, "\nCORP_URL=")
	testkit.Contains(t, l.run(123, "true", "--setup", "true", "--setup-credential", "CORP="+registry.URL, "--env", "CORP").Stderr, "no secret may enter")
}

func TestAHostsCacheIsWarmAndNeverChanged(t *testing.T) {
	l, home := newLocal(t, oneFile), t.TempDir()
	testkit.WriteFiles(t, home, map[string]string{
		".npm/_cacache/a": "npm\n", "go/pkg/mod/a": "go\n", ".cargo/registry/a": "cargo\n", ".m2/repository/a": "maven\n", ".cache/pip/a": "pip\n",
		".cargo/credentials.toml": "private", ".m2/settings.xml": "private", ".npm/_logs/a": "private", ".config/git/config": "", "tools/bin/x": "",
	})
	l.env = []string{"HOME=" + home, "PATH=" + home + "/tools/bin:" + os.Getenv("PATH")}
	before := testkit.ReadTree(t, home)
	caches := []string{"--cache", "go", "--cache", "npm", "--cache", "cargo", "--cache", "Maven", "--cache", "~/.cache/pip", "--cache", "~/.cache/absent"}
	const all = "cd; files='.npm/_cacache/a go/pkg/mod/a .cargo/registry/a .m2/repository/a .cache/pip/a'; "
	result := l.run(0, all+"cat $files "+filepath.Join(home, ".cache/pip/a")+"; rm $files; mkdir go/pkg/sumdb; ! grep -r private .",
		append(caches, "--setup", all+"for f in $files; do echo + >>$f; done")...)
	testkit.Contains(t, result.Stdout, "npm\n+\ngo\n+\ncargo\n+\nmaven\n+\npip\n+\npip\n")
	testkit.Contains(t, result.Stderr, "has none for ~/.cache/absent")
	testkit.Contains(t, l.run(1, all+"cat $files; rm $files; touch /workspace/x", caches...).Output(), "npm\ngo\ncargo\nmaven\npip\n", "/workspace/x': Read-only")
	if after := testkit.ReadTree(t, home); after != before {
		t.Errorf("the host's caches changed to %s", after)
	}
	for path, why := range map[string]string{home: "name ", "~/.config": "settings of an agent", "~/tools": "holds programs", "/usr/lib": "holds programs", l.dir: "in the checkout"} {
		testkit.Contains(t, l.run(125, "true", "--cache", path).Stderr, why)
	}
}

func TestASetupThatCannotWorkIsRefused(t *testing.T) {
	l := newLocal(t, oneFile)
	testkit.Contains(t, l.run(125, "true", "--setup", "true", "--isolation", "landlock").Stderr, "setup", "needs an overlay", "use another isolation")
	testkit.Contains(t, l.run(125, "true", "--setup-host", "*").Stderr, "set setup")
}

func TestTypedToolsGetWhatTheSetupMadeAndTheAgentAnEmptyHome(t *testing.T) {
	l, dir := newLocal(t, oneFile), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"tools.yml": "tools:\n  build:\n    description: Build\n    run: [sh, -c, 'cat dep ~/made; echo >~/later']\n"})
	result := l.run(0, mcpClient+`call build {}; call read_file '{"path":"dep"}'; echo "home: $(ls ~)."`, "--tools", dir+"/tools.yml", "--setup", "echo in-workspace >dep; echo in-home >~/made")
	testkit.Contains(t, result.Stdout, `in-workspace\nin-home`, "home: .")
}

func TestWhatAKilledSetupLeftIsClearedByTheNextRun(t *testing.T) {
	l, temp := newLocal(t, oneFile), t.TempDir()
	l.env = []string{"TMPDIR=" + temp}
	cmd, rest := started(t, l.call("echo ready; sleep 600", "--setup", "mkdir -p ~/go/mod; touch ~/go/mod/x; chmod 555 ~/go/mod"))
	_ = cmd.Process.Kill()
	rest()
	if left, _ := os.ReadDir(temp); len(left) == 0 {
		t.Fatal("the killed run left nothing")
	}
	l.run(0, "true", "--setup", "mkdir -p a/b; chmod 0 a; (for i in $(seq 30); do mkdir $(printf %0200d 0); cd $_; done)")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	testkit.Contains(t, l.report().SetupFailure, "could not be handed on")
}

func TestTheCeilingBoundsTheSetup(t *testing.T) {
	l := newLocal(t, oneFile)
	under := func(ceiling string, status int, script string, flags ...string) string {
		l.env = []string{"FUMEHOOD_CEILING=" + writeTemp(t, ceiling), "CORP=" + testkit.Secret()}
		return l.run(status, script, append(flags, "--setup", "touch made")...).Stderr
	}
	const named = "allow-host: [registry.example.com]"
	under(named, 0, "true", "--setup-host", "registry.example.com")
	under(named+"\nsetup-host: ['*']", 0, "true", "--setup-host", "other.example.com")
	for _, asked := range [][]string{
		{named, "--setup-host", "*"}, {named, "--setup-host", "other.example.com"}, {named, "--setup-credential", "CORP=https://other.example.com"},
		{"setup-host: ['*']", "--setup-host", "127.0.0.1:8080"}, {"cache: [go]", "--cache", "npm"}, {"read: []", "--cache", t.TempDir()},
	} {
		testkit.Contains(t, under(asked[0], 125, "true", asked[1:]...), "ceiling")
	}
	testkit.Contains(t, under("workspace: read-only", 1, "cat made && touch more"), "Read-only")
}

func TestDependenciesNeedNotFitInMemory(t *testing.T) {
	onDisk, err := os.MkdirTemp("/var/tmp", "fumehood-test-") // many distributions keep /tmp in memory
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(onDisk) })
	l := newLocal(t, oneFile, "TMPDIR="+onDisk)
	const fill = "head -c 80M /dev/zero >"
	result := l.run(0, fill+"built; wc -c <dep", "--max-memory", "64MiB", "--setup", fill+"dep")
	testkit.Contains(t, result.Stdout, "83886080")
	testkit.Lacks(t, result.Stderr, "set-up failed")
	testkit.Contains(t, l.run(124, fill+"built", "--max-memory", "64MiB", "--workspace", "overlay").Stderr, "max-memory")
}
