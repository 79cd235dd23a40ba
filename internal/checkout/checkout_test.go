//go:build linux

package checkout_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dir string, pr *checkout.PullRequest) *checkout.Checkout {
	boundary := must(checkout.FindBoundary(t.Context(), dir, false))
	return must(checkout.Open(t.Context(), checkout.Options{Boundary: boundary, WorkDir: t.TempDir(), PullRequest: pr}))
}

// origin is a repository with the branches main and change, the latter checked out.
type origin struct {
	t   *testing.T
	dir string
}

func newOrigin(t *testing.T, base, changed map[string]string) origin {
	t.Parallel()
	o := origin{t, testkit.Repo(t, base)}
	o.git("checkout", "-qb", "change")
	o.commit(changed)
	return o
}

func (o origin) git(args ...string) string             { return testkit.Git(o.t, o.dir, args...) }
func (o origin) commit(files map[string]string) string { return testkit.Commit(o.t, o.dir, files) }

func (o origin) commitToMain(files map[string]string) {
	o.git("checkout", "-q", "main")
	o.commit(files)
	o.git("checkout", "-q", "change")
}

func (o origin) pull() *checkout.PullRequest {
	base := o.git("rev-parse", "main")
	return &checkout.PullRequest{Head: o.git("rev-parse", "change"), Base: base, Trusted: base, CloneURL: "file://" + o.dir}
}

func (o origin) clone(options ...string) string {
	dir := o.t.TempDir()
	o.git(slices.Concat([]string{"clone", "-q", "--upload-pack=git -c uploadpack.allowFilter=true upload-pack"}, options, []string{"file://" + o.dir, dir})...)
	return dir
}

func writeDiff(t *testing.T, c *checkout.Checkout) *checkout.Change {
	return must(c.WriteDiff(t.Context(), filepath.Join(t.TempDir(), "diff")))
}

func summary(change *checkout.Change) (lines []string) {
	for _, f := range change.Files {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %q +%d -%d %s%s", f.Status, f.Path, f.Added, f.Removed, f.OldPath, f.Hidden)))
	}
	return lines
}

func numbered(n int) (text string) {
	for i := range n {
		text += fmt.Sprintln("line", i+1)
	}
	return text
}

// shown returns a copy of c's files with the .git that a sandbox would get.
func shown(t *testing.T, c *checkout.Checkout) (string, *checkout.History) {
	tree := t.TempDir()
	cp := exec.Command("cp", append([]string{"-P", "--parents", "-t", tree}, must(c.Files(t.Context(), nil))...)...)
	cp.Dir = c.Dir
	must(cp.Output())
	history := must(c.NewHistory(filepath.Join(t.TempDir(), "history"), ""))
	must(history, history.Pack(t.Context()))
	must(history.WriteGit(t.Context(), tree, nil))
	return tree, history
}

func TestWhichFilesAreListed(t *testing.T) {
	o := newOrigin(t, map[string]string{"a": "", "sub/b": "", ".gitignore": "dist\n"}, nil)
	testkit.WriteFiles(t, o.dir, map[string]string{"untracked": "", "dist/x/c.js": "", "dist/.git/config": ""})
	for want, include := range map[string][]string{".gitignore a sub/b": nil, ".gitignore a sub/b dist/x/c.js": {"dist"}} {
		c := open(t, o.dir+"/sub", nil)
		if got := strings.Join(must(c.Files(t.Context(), include)), " "); got != want || c.Subdir != "sub" {
			t.Errorf("with %v: %s in %q, want %s", include, got, c.Subdir, want)
		}
	}
	if _, err := open(t, o.dir, nil).Files(t.Context(), []string{"../*"}); err == nil {
		t.Error("a glob may leave the checkout")
	}
}

func TestTheHeadIsLaidOutAsItWasCommitted(t *testing.T) {
	o := newOrigin(t, map[string]string{"a": "old"}, map[string]string{"a": "$Id$\n", "run": "#!/bin/sh\n", ".gitattributes": "* ident eol=crlf export-ignore\n"})
	testkit.Symlink(t, "/etc", o.dir+"/link")
	o.commit(nil)
	c := open(t, t.TempDir(), o.pull())
	if files := must(c.Files(t.Context(), nil)); len(files) != 4 {
		t.Errorf("the files are %v", files)
	}
	if testkit.ReadFile(t, c.Dir, "a") != "$Id$\n" || must(os.Readlink(c.Dir+"/link")) != "/etc" || must(os.Stat(c.Dir+"/run")).Mode()&0o100 == 0 {
		t.Errorf("the tree holds:\n%s", testkit.ReadTree(t, c.Dir))
	}
	if got := must(c.ReadTrusted(t.Context(), "a", 1<<10)); string(got) != "old" {
		t.Errorf("the trusted file holds %q", got)
	}
}

func TestEveryKindOfChangeIsListed(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 1\n"
	o := newOrigin(t, map[string]string{"gone": "x\n", "old name": numbered(20), "to link": "y\n", "edit": "-- a\n"}, map[string]string{
		"edit": "++ b\ndiff --git a/fake b/fake\n", "a b/ b/\"é\n": "odd\n", "empty": "", "nul": "some\x00 text\n", "png": "\x00\x01\x02", "lfs": pointer,
	})
	o.git("mv", "old name", "new name")
	o.git("rm", "-q", "gone", "to link")
	testkit.Symlink(t, "edit", o.dir+"/to link")
	o.git("add", "-A")
	o.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	o.git("commit", "-qm", "More")
	want := []string{
		`added "a b/ b/\"é\n" +1 -0`, `modified "edit" +2 -1`, `added "empty" +0 -0`, `deleted "gone" +0 -1`, `added "lfs" +3 -0 in Git LFS`,
		`added "module" +1 -0 a submodule`, `renamed "new name" +0 -0 old name`, `added "nul" +1 -0`, `added "png" +0 -0 binary`, `modified "to link" +1 -1`,
	}
	if got := summary(writeDiff(t, open(t, o.dir, o.pull()))); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheDiffStartsAtTheMergeBaseOfAShallowClone(t *testing.T) {
	o := newOrigin(t, map[string]string{"a": "one\n"}, map[string]string{"b": "two\n"})
	fork := o.git("rev-parse", "main")
	for range 20 {
		o.git("commit", "-q", "--allow-empty", "-m", "More")
	}
	o.commitToMain(map[string]string{"a": "moved on\n"})
	change := writeDiff(t, open(t, o.clone("--depth=1"), o.pull()))
	if got := summary(change); change.Base != fork || !slices.Equal(got, []string{`added "b" +1 -0`}) {
		t.Errorf("from %s, not %s: %v", change.Base, fork, got)
	}
}

func TestLinesOfTheMergeAreFoundInTheHead(t *testing.T) {
	o := newOrigin(t, map[string]string{"a": numbered(20)}, map[string]string{"a": numbered(21)})
	o.commitToMain(map[string]string{"a": "above\n" + numbered(20)})
	pr := o.pull()
	o.git("checkout", "-q", "--detach", "main")
	o.git("merge", "-qm", "Merge", "change")
	pr.Merge = o.git("rev-parse", "HEAD")
	c := open(t, o.dir, pr)
	for line, want := range map[int]int{1: 0, 2: 1, 22: 21} {
		if got, ok, err := c.HeadLine(t.Context(), "a", line); got != want || ok != (want > 0) || err != nil {
			t.Errorf("line %d is %d, %v, %v; want %d", line, got, ok, err, want)
		}
	}
}

func TestTheCleanGitAgreesWithTheCheckout(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		testkit.Git(t, dir, "init", "-q", "--object-format="+format)
		testkit.WriteFiles(t, dir, map[string]string{"first": "staged before any commit\n"})
		testkit.Git(t, dir, "add", ".")
		compare := func() {
			want := testkit.Git(t, dir, "status", "--short", "--branch") + testkit.Git(t, dir, "diff", "--cached")
			tree, _ := shown(t, open(t, dir, nil))
			if got := testkit.Git(t, tree, "status", "--short", "--branch") + testkit.Git(t, tree, "diff", "--cached"); got != want {
				t.Errorf("%s: got:\n%s\nwant:\n%s", format, got, want)
			}
			testkit.Git(t, tree, "fsck")
		}
		compare()
		testkit.Commit(t, dir, map[string]string{"edited": "1\n", "staged": "1\n", "same": "1\n"})
		testkit.WriteFiles(t, dir, map[string]string{"edited": "2\n", "staged": "2\n", "intended": "3\n"})
		testkit.Symlink(t, "same", dir+"/link")
		testkit.Git(t, dir, "add", "staged", "link")
		testkit.Git(t, dir, "add", "-N", "intended")
		compare()
	}
}

func TestAPatchApplies(t *testing.T) {
	t.Parallel()
	dir := testkit.Repo(t, map[string]string{"a b": "one\n", "gone": "x\n"})
	file := func(content string) *checkout.File { return &checkout.File{Content: []byte(content)} }
	patch, omitted := checkout.Patch([]checkout.FileChange{
		{Path: "a b", Old: file("one\n"), New: file("two")}, {Path: "gone", Old: file("x\n")}, {Path: "new", New: file("y\n")},
		{Path: "binary", New: file("\x00")}, {Path: ".git/hooks/x", New: file("z\n")},
	})
	testkit.WriteFiles(t, dir, map[string]string{".git/patch": string(patch)})
	testkit.Git(t, dir, "apply", "--index", ".git/patch")
	if got := testkit.Git(t, dir, "status", "--short"); got != "M  \"a b\"\nD  gone\nA  new" || len(omitted) != 2 {
		t.Errorf("%s\nwithout %v", got, omitted)
	}
}
