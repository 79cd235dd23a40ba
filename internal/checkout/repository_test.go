//go:build linux

package checkout

import (
	"bytes"
	"crypto/sha1"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/trust"
)

// changed returns a repository of two commits on which a script has run, and
// which the script may have left for another.
func changed(t *testing.T, script string) *repository {
	dir := testkit.Repo(t, map[string]string{"a": "1", "b/c": "2", "b/d e\n\xff": "3"})
	testkit.Commit(t, dir, map[string]string{"a": "4"})
	cmd := exec.Command("sh", "-ec", "exec 3>&1 >&2; "+script+"\npwd -P >&3")
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "OTHER=" + t.TempDir() + "/other",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaint)
	}
	r := new(repository)
	if r.location, _, err = locateAt(strings.TrimSpace(string(out))); err != nil {
		t.Fatal(err)
	}
	if r.git, err = findGit(new(trust.Boundary)); err != nil {
		t.Fatal(err)
	}
	if r.config, err = r.ownConfig(); err != nil {
		t.Fatal(err)
	}
	return r
}

// eachForm checks that the usual ones are read without git, and no others.
func eachForm(t *testing.T, usual, unusual []string, compare func(*testing.T, *repository) error) {
	for _, script := range slices.Concat(usual, unusual) {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			if err := compare(t, changed(t, script)); (err == nil) != slices.Contains(usual, script) {
				t.Errorf("reading it without git gave %v", err)
			}
		})
	}
}

func TestAnIndexIsReadAsGitReadsIt(t *testing.T) {
	eachForm(t, []string{
		":", "git clone -q . $OTHER; cd $OTHER", "git worktree add -q $OTHER; cd $OTHER", "git rm -rq .",
		"chmod +x a; ln -s a link; git add .; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module",
		"git update-index --assume-unchanged a", "git update-index --untracked-cache; git status",
		"git checkout -qb other HEAD~; echo 5 >a; git commit -qam Other; git merge main || :",
		"for n in 1 2 3 4 5 6 7 8 4094 4095 4096 5000; do git update-index --add --cacheinfo 100644,$(git rev-parse :a),$(printf %0${n}d 0); done",
	}, []string{
		"git update-index --index-version 4", "git update-index --split-index", "git update-index --skip-worktree a", "echo >new; git add -N new",
		"git sparse-checkout set --cone --sparse-index none", "git init -q --object-format=sha256 $OTHER; cd $OTHER; echo >a; git add a",
		"rm .git/index", "truncate -s -1 .git/index", "sed -i s,b/c,b/x, .git/index",
	}, func(t *testing.T, r *repository) error {
		file, _ := os.ReadFile(filepath.Join(r.gitDir, "index"))
		got, err := decodeIndex(file)
		if want, gitErr := r.indexByGit(t.Context()); err == nil && (gitErr != nil || !slices.Equal(got, want)) {
			t.Errorf("got %+v, and git gives %+v and %v", got, want, gitErr)
		}
		return err
	})
}

// bodyOf returns an index from its count up to its checksum.
func bodyOf(entries ...indexEntry) []byte {
	file := encodeIndex(entries, false)
	return slices.Clip(file[8 : len(file)-sha1.Size])
}

// sealed gives a body a right checksum, which would otherwise refuse nearly all.
func sealed(version byte, body []byte) []byte {
	file := append([]byte{'D', 'I', 'R', 'C', 0, 0, 0, version}, body...)
	sum := sha1.Sum(file)
	return append(file, sum[:]...)
}

func TestAMadeUpIndexIsLeftToGit(t *testing.T) {
	const flagsAt = 4 + 60
	holding := func(path string) []byte {
		return bodyOf(indexEntry{path: path, id: strings.Repeat("1", 40), mode: modeFile})
	}
	good := holding("a/b")
	with := func(at int, b byte) []byte { return slices.Replace(slices.Clone(good), at, at+1, b) }
	if entries, err := decodeIndex(sealed(2, append(good, "TREE\x00\x00\x00\x01x"...))); err != nil || len(entries) != 1 {
		t.Fatalf("a sound one gave %v and %v", entries, err)
	}
	for what, file := range map[string][]byte{
		"a later version":          sealed(5, good),
		"a path out of the tree":   sealed(2, holding("../b")),
		"a path into .git":         sealed(2, holding(".GIT/config")),
		"too high a count":         sealed(2, with(3, 2)),
		"an entry that is cut":     sealed(2, good[:len(good)-1]),
		"extended flags":           sealed(2, with(flagsAt, flagExtended>>8)),
		"a wrong length":           sealed(2, with(flagsAt+1, 2)),
		"a needed extension":       sealed(2, append(good, "link\x00\x00\x00\x00"...)),
		"an extension that is cut": sealed(2, append(good, "TREE\x00\x00\x00\x02x"...)),
		"half an extension's head": sealed(2, append(good, "TREE"...)),
	} {
		if entries, err := decodeIndex(file); err == nil {
			t.Errorf("%s was read as %+v", what, entries)
		}
	}
}

func TestRefsAreReadAsGitReadsThem(t *testing.T) {
	const several = "git branch fix/#1+a@b HEAD~; git tag -am Tag v1.0; git tag light; git notes add -m Note; echo >a; git stash -q; "
	eachForm(t, []string{
		":", several, several + "git pack-refs --all", several + "git pack-refs --all; git reset -q HEAD~; git tag -d light",
		several + "git clone -q . $OTHER; cd $OTHER", several + "git worktree add -q $OTHER; cd $OTHER", "git checkout -q --detach HEAD~", "rmdir .git/refs/tags",
	}, []string{
		"git checkout -q --orphan unborn", "git branch größe", "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/gone",
		"git symbolic-ref refs/heads/a refs/heads/main; git symbolic-ref HEAD refs/heads/a", several + "git symbolic-ref refs/heads/a refs/stash",
		"cp .git/refs/heads/main .git/refs/heads/main.lock", "cp .git/refs/heads/main .git/refs/heads/.hidden", "cp .git/refs/heads/main '.git/refs/tags/a\nb'",
		"ln -s main .git/refs/heads/link", "mkfifo .git/refs/heads/pipe", "echo >.git/refs/heads/empty", "git pack-refs --all; echo damaged >>.git/packed-refs",
		"git config core.repositoryformatversion 1",
		"git update-ref refs/own/a HEAD~; git pack-refs --all; git update-ref refs/own/a HEAD; git symbolic-ref refs/heads/a refs/own/a",
	}, func(t *testing.T, r *repository) error {
		head, _ := readGitFile(filepath.Join(r.gitDir, "HEAD"))
		got, err := r.refsInFiles(head)
		if err != nil {
			return err
		}
		want, err := r.refsByGit(t.Context())
		if maps.DeleteFunc(want, func(name, _ string) bool { return name != "HEAD" && !isShown(name) }); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v, and git gives %v and %v", got, want, err)
		}
		return nil
	})
}

func FuzzIndex(f *testing.F) {
	seed := bodyOf(indexEntry{path: "a/b", id: strings.Repeat("1", 40), mode: modeFile}, indexEntry{path: "c", id: strings.Repeat("2", 40), flags: 1 << stageShift})
	f.Add(append(seed, "TREE\x00\x00\x00\x01x"...))
	f.Fuzz(func(t *testing.T, body []byte) {
		entries, err := decodeIndex(sealed(2, body))
		if err != nil {
			return
		}
		if again, err := decodeIndex(sealed(2, bodyOf(entries...))); err != nil || !slices.Equal(again, entries) {
			t.Errorf("%+v came back as %+v, with %v", entries, again, err)
		}
		for _, e := range entries {
			if !filepath.IsLocal(e.path) || slices.Contains(strings.Split(e.path, "/"), ".git") {
				t.Errorf("the path %q was accepted", e.path)
			}
		}
	})
}

func FuzzRefs(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("# pack-refs with: peeled\n"+id+" refs/tags/v1\n^"+id+"\n"+id+" refs/stash\n", "refs/heads/main", "ref: refs/tags/v1\n")
	f.Fuzz(func(t *testing.T, packed, name, content string) {
		ids, err := parseRefList(packed)
		if err == nil {
			ids, _ = resolveRefs(map[string]string{name: content}, ids)
		}
		for name, id := range ids { // they become lines of the sandbox's packed-refs
			if !isObjectID(id) || strings.ContainsAny(name, " \n\x00") || !filepath.IsLocal(name) || name != "HEAD" && !isShown(name) {
				t.Errorf("%q at %q was accepted", name, id)
			}
		}
	})
}
