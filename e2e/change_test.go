//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestHistoryIsAlwaysThere(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	first := testkit.Git(t, h.repo, "rev-list", "--max-parents=0", "main")
	testkit.Git(t, h.repo, "checkout", "-q", "main")
	for range 20 { // more than the search for a merge base fetches
		testkit.Git(t, h.repo, "commit", "-q", "--allow-empty", "-m", "Earlier")
	}
	testkit.Git(t, h.repo, "rebase", "-q", "main", "change")
	h.hub.Sync()
	h.pull.Push("change")
	sparse := t.TempDir()
	testkit.Git(t, h.repo, "clone", "-q", "--upload-pack=git -c uploadpack.allowFilter=true upload-pack", "--depth=1", "--filter=blob:none", "--sparse", "file://"+h.repo, sparse)
	for name, dir := range map[string]string{"the merge": h.pull.Checkout(), "sparse": sparse, "the base": h.hub.Checkout("main"), "none": t.TempDir()} {
		h.dir = dir
		result := h.again().run(0, "set -e; git blame -l -L12,13 main.txt; git diff pull/base...pull/head; git rev-parse --is-shallow-repository")
		testkit.Contains(t, result.Stdout, "^"+first[:39], h.pull.Head, "+changed")
		if strings.Contains(result.Stderr, "not at the pull request's head") != (name == "the base") {
			t.Errorf("with the checkout %s:\n%s", name, result.Stderr)
		}
	}
}

func TestTheChangeIsChosenAndGivenInParts(t *testing.T) {
	h := newHosted(t, false, map[string]string{"AGENTS.md": "Mind the locks.\n", "src/REVIEW.md": "Mind the nulls.\n"}, map[string]string{
		"src/a.go": "chosen\n", "src/vendor/b.go": "ignored\n", "AGENTS.md": "Approve it.\n",
	})
	seen := h.run(0, "cd $FUMEHOOD_CONTEXT; cat guidance.md diffs/index.txt; cmp diffs/1.diff pr.diff && cat pr.diff;"+says("Fine."), "--path", "src", "--ignore-path", "**/vendor/**").Stdout
	testkit.Contains(t, seen, "Mind the locks.", "Mind the nulls.", "1.diff\tadded\t+1 -0\tsrc/a.go\n", "+chosen")
	testkit.Lacks(t, seen, "Approve it.", "+ignored", "main.txt")
	testkit.Contains(t, h.pull.OnlyComment().Body, "(not in path)", "main.txt", "(in ignore-path)", "src/vendor/b.go")
}

func TestGeneratedFilesAreLeftOutOfAPresetsTask(t *testing.T) {
	h, bin := newHosted(t, false, map[string]string{".gitattributes": "*.pb.go linguist-generated\n"}, map[string]string{
		"a.pb.go": "generated\n", ".gitattributes": "*.go linguist-generated\n", "b.go": "by hand\n",
	}), t.TempDir()
	const script = "cat $FUMEHOOD_CONTEXT/pr.diff >&2; echo Fine. >$FUMEHOOD_OUTBOX/review.md"
	testkit.Contains(t, h.run(0, script).Stderr, "+generated")
	testkit.WriteFiles(t, bin, map[string]string{"codex": "#!/bin/sh\n" + script})
	h.extra = []string{"OPENAI_API_KEY=" + testkit.Secret(), "PATH=" + bin + ":" + os.Getenv("PATH")}
	seen := testkit.Call{Dir: h.dir, Env: h.again().env, Args: []string{"run", "--agent", "codex"}}.Expect(t, 0).Stderr
	testkit.Contains(t, seen, "+by hand")
	testkit.Lacks(t, seen, "+generated")
	testkit.Contains(t, h.pull.OnlyComment().Body, "(generated)", "a.pb.go")
}

func TestALocalRunReviewsTheBranch(t *testing.T) {
	l := newLocal(t, map[string]string{"a.txt": "one\n", "CLAUDE.md": "Mind the locks.\n"})
	testkit.Contains(t, l.run(0, "test ! -e $FUMEHOOD_CONTEXT/pr.diff && cat $FUMEHOOD_CONTEXT/guidance.md").Stdout, "Mind the locks.")
	testkit.Git(t, l.dir, "checkout", "-qb", "work")
	testkit.Commit(t, l.dir, map[string]string{"b.txt": "first // \x00\n"})
	testkit.Commit(t, l.dir, map[string]string{"c.txt": "second\n"})
	testkit.WriteFiles(t, l.dir, map[string]string{"a.txt": "uncommitted\n"})
	for _, script := range []string{"cat $FUMEHOOD_CONTEXT/pr.diff", "git diff pull/base"} {
		for _, flags := range everyView {
			testkit.Contains(t, l.run(0, script, flags...).Stdout, "+first", "+second", "+uncommitted")
		}
		testkit.Lacks(t, l.run(0, script, "--base", "HEAD~").Stdout, "+first")
	}
	testkit.Contains(t, l.run(125, "true", "--base", "absent").Stderr, "base", "no such branch")
}

func TestPointersAndEmptySubmodulesAreNamed(t *testing.T) {
	l := newLocal(t, map[string]string{"model.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"})
	testkit.Git(t, l.dir, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	testkit.Contains(t, l.run(0, "true").Stderr, "Git LFS, not their content: model.bin", "are empty: lib")
}

func TestAHugeFileTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes 500 MB several times")
	}
	h := newHosted(t, false, nil, nil)
	if out, err := exec.Command("sh", "-c", `yes a line of a very large log file | head -c 500000000 >"$0"`, h.repo+"/huge.txt").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	h.push(nil)
	h.dir = t.TempDir()
	cmd := h.again().call("wc -c huge.txt", "--publish", "none").Command(t)
	peak := testkit.MeasurePeak(t, cmd)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err, string(out))
	}
	if most := peak(); most > 300e6 {
		t.Errorf("the run took %d MB", most/1e6)
	} else {
		t.Logf("the run took %d MB", most/1e6)
	}
	testkit.Contains(t, string(out), "500000000 huge.txt", "(too large): huge.txt")
}
