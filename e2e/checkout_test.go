//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestGitWorksInside(t *testing.T) {
	l := newLocal(t, map[string]string{"a.txt": "one\n", "odd\xff \"name\"\n": "x", "run.sh": "#!/bin/sh\n"})
	testkit.Commit(t, l.dir, map[string]string{"a.txt": "two\n"})
	repo, worktree, shallow, withModule := l.dir, t.TempDir()+"/w", t.TempDir(), testkit.Repo(t, oneFile)
	testkit.Git(t, repo, "worktree", "add", "-q", "--detach", worktree)
	testkit.Git(t, repo, "clone", "-q", "--depth=2", "file://"+repo, shallow)
	testkit.Git(t, withModule, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repo, "lib")
	testkit.Commit(t, withModule, map[string]string{"a.txt": "two\n"})
	dirs := []string{repo, worktree, shallow, withModule}
	if os.Geteuid() == 0 {
		if out, err := exec.Command("chown", "-R", "1234", shallow).CombinedOutput(); err != nil {
			t.Fatal(err, out)
		}
	}
	for _, l.dir = range dirs {
		before := testkit.ReadTree(t, l.dir)
		for _, flags := range [][]string{nil, {"--workspace", "overlay"}, {"--isolation", "landlock"}} {
			testkit.Contains(t, l.run(0, `set -e; git log --oneline | wc -l; git diff HEAD~ -- a.txt | tail -1; git status --short; echo end`, flags...).Stdout, "2\n+two\nend\n")
		}
		if testkit.ReadTree(t, l.dir) != before {
			t.Errorf("%s changed", l.dir)
		}
	}
	testkit.Contains(t, l.run(0, "cat lib/a.txt; git -C lib log --oneline | wc -l").Stdout, "two\n2\n")

	l.dir = repo
	testkit.Git(t, repo, "sparse-checkout", "set", "--no-cone", "/a.txt")
	testkit.Contains(t, l.run(0, "ls; git status --short; echo end").Stdout, "a.txt\nend\n")
}

func TestTheCheckoutRunsNothingOnTheHost(t *testing.T) {
	l, mark := newLocal(t, map[string]string{"a.txt": "one\n", ".gitattributes": "* filter=x diff=x\n"}), t.TempDir()+"/ran"
	for _, key := range []string{"core.fsmonitor", "filter.x.clean", "diff.x.textconv", "core.pager"} {
		testkit.Git(t, l.dir, "config", key, "touch "+mark+"; cat")
	}
	testkit.WriteFiles(t, l.dir, map[string]string{"a.txt": "two\n"})
	l.run(0, "git status --short; git diff")
	testkit.Git(t, l.dir, "-c", "core.fsmonitor=", "-c", "filter.x.clean=", "update-index", "--index-version", "4") // which only git reads
	l.run(0, "git status --short; git diff")
	if _, err := os.Stat(mark); err == nil {
		t.Fatal("the repository's configuration ran a program")
	}
	testkit.Git(t, l.dir, "status")
	testkit.ReadFile(t, mark) // as it does for a plain git
}

// Workflows put directories such as node_modules/.bin on PATH.
func TestNoProgramIsTakenFromTheCheckout(t *testing.T) {
	mark := t.TempDir() + "/ran"
	planted := "#!/bin/sh\n: >" + mark + "\n"
	l := newLocal(t, map[string]string{"bin/git": planted, "bin/claude": planted})
	host := t.TempDir() // without an agent, whatever this machine has
	for _, name := range []string{"git", "bash"} {
		program, _ := exec.LookPath(name)
		testkit.Symlink(t, program, filepath.Join(host, name))
	}
	l.env = []string{"PATH=" + l.dir + "/bin:" + host}
	l.run(0, "true")
	testkit.Contains(t, testkit.Call{Dir: l.dir, Env: l.env, Args: []string{"run", "--agent", "claude"}}.Expect(t, 125).Stderr, "claude is not on PATH")
	if _, err := os.Stat(mark); err == nil {
		t.Fatal("the checkout's git ran on the host")
	}
	control := exec.Command("/bin/sh", "-c", "git")
	control.Env = l.env
	_ = control.Run()
	testkit.ReadFile(t, mark)
}

func TestAttributesHideNoChangeFromTheAgent(t *testing.T) {
	l := newLocal(t, oneFile)
	testkit.Commit(t, l.dir, map[string]string{"a.txt": "two\n", ".gitattributes": "*.txt binary\n"})
	testkit.Lacks(t, testkit.Git(t, l.dir, "show"), "+two")
	testkit.Contains(t, l.run(0, "git show").Stdout, "+two")
}

func TestGitShowsNothingBeyondTheRepository(t *testing.T) {
	l, elsewhere := newLocal(t, oneFile), t.TempDir()
	testkit.WriteFiles(t, l.dir, map[string]string{"a.txt": "private\n"})
	testkit.Git(t, l.dir, "stash", "-q")
	testkit.Contains(t, testkit.Git(t, l.dir, "show-ref"), "refs/stash")
	testkit.Lacks(t, l.run(0, "git show-ref").Stdout, "stash")

	// A submodule whose directory is a link to another repository.
	other := testkit.Repo(t, map[string]string{"key": "k"})
	testkit.Git(t, l.dir, "update-index", "--add", "--cacheinfo", "160000,"+testkit.Git(t, other, "rev-parse", "HEAD")+",lib")
	testkit.Symlink(t, other, l.dir+"/lib")
	testkit.Contains(t, l.run(0, "ls /fumehood/git | wc -l").Stdout, "1\n")

	testkit.WriteFiles(t, l.dir, map[string]string{".git/objects/info/alternates": elsewhere + "\n"})
	testkit.Contains(t, l.run(125, "true").Stderr, "not the objects directory")
}

func TestOnlyGitHubsOwnMergeStandsInForTheHead(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	tree := testkit.Git(t, h.dir, "rev-parse", "HEAD^{tree}")
	testkit.Commit(t, h.dir, map[string]string{"main.txt": "not what will be merged\n"})
	base := testkit.Git(t, h.repo, "rev-parse", "main")
	testkit.Git(t, h.dir, "fetch", "-q", h.repo, "main", "change")
	forged := testkit.Git(t, h.dir, "commit-tree", "-m", "Merge", "-p", base, "-p", h.pull.Head, "HEAD^{tree}")
	if testkit.Git(t, h.dir, "checkout", "-q", forged); testkit.Git(t, h.dir, "rev-parse", "HEAD^{tree}") == tree {
		t.Fatal("the forged merge has the real one's files")
	}
	testkit.Contains(t, h.run(0, "cat main.txt").Stdout, "changed")
}

func TestThePullRequestCannotSteerWhereThePolicyIsRead(t *testing.T) {
	h := newHosted(t, false, map[string]string{"p.yml": "env: [FROM=base]\n", "dir.yml": "dir: /\n"}, map[string]string{"p.yml": "env: [FROM=head]\n"})
	link := t.TempDir() + "/link.yml"
	testkit.Symlink(t, h.dir+"/p.yml", link)
	testkit.Contains(t, h.run(0, "echo $FROM", "--policy", link).Stdout, "base")
	testkit.Contains(t, h.again().run(125, "true", "--policy", "dir.yml", "--publish", "none").Stderr, "cannot set dir or pr")
}

func TestAHeadThatHoldsAGitDirectoryIsRefused(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	mktree := func(entry string) string {
		cmd := exec.Command("git", "-C", h.repo, "mktree")
		cmd.Stdin = strings.NewReader(entry + "\n")
		id, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(id))
	}
	inner := mktree("100644 blob " + testkit.Git(t, h.repo, "rev-parse", "HEAD:main.txt") + "\tconfig")
	h.pull.Push(testkit.Git(t, h.repo, "commit-tree", "-m", "Plant", "-p", "change", mktree("040000 tree "+inner+"\t.Git")))
	h.dir = t.TempDir()
	testkit.Contains(t, h.on(h.pull.Event("pull_request_target")).run(125, "true", "--outsiders", "all").Stderr, `".Git", which git does not allow`)
}

func TestTheAgentDoesNotSeeACheckoutOfAnotherRepository(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.dir = testkit.Repo(t, map[string]string{"internal.txt": "another repository's\n"})
	script := "git cat-file -p " + testkit.Git(t, h.dir, "rev-parse", "HEAD:internal.txt") + "; true"
	testkit.Lacks(t, h.run(0, script).Stdout, "another repository's")
	h.env = nil
	testkit.Contains(t, h.run(0, script).Stdout, "another repository's")
}

func TestIncludedFilesJoinAFetchedHead(t *testing.T) {
	h := newHosted(t, false, map[string]string{"gen/old.txt": "of the base\n"}, map[string]string{"gen/old.txt": "of the head\n", "gen/new.txt": "of the head\n"})
	h.dir = h.hub.Checkout("main")
	testkit.WriteFiles(t, h.dir, map[string]string{"gen/new.txt": "built\n", "gen/deep/run.txt": "#!/bin/sh\necho built\n", "gen/deep/other.log": "", "other/x.txt": ""})
	testkit.Symlink(t, "run.txt", h.dir+"/gen/deep/link.txt")
	testkit.Contains(t, h.run(0, "cat gen/*.txt; gen/deep/link.txt; find gen other ! -type d | sort; true", "--include", "gen/**/*.txt").Stdout,
		"of the head\nof the head\nbuilt\ngen/deep/link.txt\ngen/deep/run.txt\ngen/new.txt\ngen/old.txt\n")
}
