//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

var everyView = [][]string{nil, {"--workspace", "overlay"}, {"--isolation", "landlock"}}

// leaveLitter leaves objects that no branch or tag reaches, each with the word "private".
func leaveLitter(t *testing.T, dir string) {
	git := func(args ...string) string { return testkit.Git(t, dir, args...) }
	write := func(name, content string) { testkit.WriteFiles(t, dir, map[string]string{name: content}) }
	write(".env", "private stash")
	git("stash", "-q", "-u")
	testkit.Commit(t, dir, map[string]string{"undone": "private reflog"})
	git("update-ref", "refs/original/main", "HEAD")
	git("reset", "-q", "--hard", "HEAD~")
	git("notes", "add", "-m", "private note")
	git("repack", "-qad")
	for _, name := range []string{"a.txt", "removed", "unstaged"} {
		write(name, "private staged "+name)
		git("add", name)
	}
	git("rm", "-q", "--cached", "unstaged")
	write("a.txt", "as on disk\n")
	if err := os.Remove(dir + "/removed"); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyReachableObjectsAreShown(t *testing.T) {
	l, module := newLocal(t, oneFile), testkit.Repo(t, oneFile)
	testkit.Git(t, l.dir, "-c", "protocol.file.allow=always", "submodule", "add", "-q", module, "lib")
	testkit.Commit(t, l.dir, nil)
	testkit.Git(t, l.dir, "tag", "-am", "a tag's message", "v1")
	leaveLitter(t, l.dir)
	leaveLitter(t, l.dir+"/lib")
	borrower := t.TempDir()
	testkit.Git(t, l.dir, "clone", "-q", "--shared", ".", borrower)
	const dump = "git cat-file --batch-all-objects --batch"
	for _, dir := range []string{l.dir, l.dir + "/lib", borrower} {
		testkit.Contains(t, testkit.Git(t, dir, strings.Fields(dump)[1:]...), "private stash", "private reflog", "private note", "private staged removed")
	}
	for _, flags := range everyView { // the checkout's own path leads to the snapshot, or nowhere
		seen := l.run(0, "set -e; git fsck; git diff --cached; "+dump+"; cd lib; git fsck; "+dump+"; ! ls "+l.dir+"/.git/objects/??", flags...).Stdout
		testkit.Contains(t, seen, "+as on disk", "a tag's message")
		testkit.Lacks(t, seen, "private")
	}
	l.dir = borrower
	for _, flags := range everyView {
		testkit.Lacks(t, l.run(0, "set -e; git fsck; "+dump, flags...).Stdout, "private")
	}
}

func TestAPullRequestSeesNoUnpushedBranch(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	merge := testkit.Git(t, h.dir, "rev-parse", "HEAD")
	testkit.Git(t, h.dir, "fetch", "-q", h.repo, "main:main")
	testkit.Git(t, h.dir, "checkout", "-qb", "mine")
	testkit.Commit(t, h.dir, map[string]string{"plans": "private branch"})
	testkit.Git(t, h.dir, "checkout", "-q", merge)
	const script = "git log -1 main && git cat-file --batch-all-objects --batch"
	testkit.Lacks(t, h.run(0, script).Stdout, "private")
	h.env = nil
	testkit.Contains(t, h.run(0, script).Stdout, "private branch")
}

// A workflow may keep a second, private repository beneath the checkout.
func TestAGitlinkBringsInNoOtherRepository(t *testing.T) {
	l, other := newLocal(t, oneFile), testkit.Repo(t, map[string]string{"key": "private"})
	testkit.Git(t, l.dir, "clone", "-q", other, "tools")
	testkit.WriteFiles(t, l.dir, map[string]string{
		"pointer/.git": "gitdir: " + other + "/.git\n", "pointer/key": "private",
		".gitconfig": "[submodule \"tools\"]\nurl = x\n", ".gitmodules": "[submodule \"tools\"]\npath = tools\nurl = x\n",
	})
	testkit.Git(t, l.dir, "config", "include.path", "../.gitconfig")
	testkit.Git(t, l.dir, "config", "submodule.pointer.url", other)
	testkit.Commit(t, l.dir, nil)
	const script = "cat tools/key pointer/key; git -C tools show; git -C pointer show; true"
	testkit.Lacks(t, l.run(0, script).Stdout, "private")
	testkit.Git(t, l.dir, "config", "submodule.tools.url", other)
	testkit.Contains(t, l.run(0, script).Stdout, "private")
}

func TestGitWorksInsideAPartialClone(t *testing.T) {
	l := newLocal(t, oneFile)
	origin := l.dir
	testkit.Commit(t, origin, map[string]string{"a.txt": "two\n"})
	testkit.Git(t, origin, "config", "uploadpack.allowFilter", "true")
	clone := func(filter string) {
		l.dir = t.TempDir()
		testkit.Git(t, origin, "clone", "-q", "--filter="+filter, "file://"+origin, l.dir)
	}
	clone("blob:none")
	before := testkit.ReadTree(t, l.dir)
	for _, flags := range everyView {
		testkit.Contains(t, l.run(0, "git status --short && git show && git blame a.txt", flags...).Stdout, "-one\n+two\n")
	}
	if testkit.ReadTree(t, l.dir) != before {
		t.Error("the clone changed")
	}

	mark := t.TempDir() + "/ran"
	testkit.Git(t, l.dir, "config", "remote.origin.url", "ext::touch "+mark)
	testkit.Git(t, l.dir, "config", "protocol.ext.allow", "always")
	testkit.Contains(t, l.run(0, "git log --oneline && git status").Stderr, "is a partial clone")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the remote's address ran a program")
	}
	clone("tree:0")
	testkit.Contains(t, l.run(0, "git log --oneline && git status").Stderr, "is a partial clone")
}

func TestGitWorksInsideACloneThatOthersCannotRead(t *testing.T) {
	l, clone := newLocal(t, oneFile), t.TempDir()
	testkit.Commit(t, l.dir, map[string]string{"a.txt": "two\n"})
	if out, err := exec.Command("sh", "-c", `umask 027; git clone -q "file://$0" "$1"`, l.dir, clone).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	l.dir = clone
	for _, flags := range everyView {
		testkit.Contains(t, l.run(0, "git status --short && git show", flags...).Stdout, "-one\n+two\n")
	}
}
