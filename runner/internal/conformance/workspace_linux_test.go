package conformance

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// eachTierWithMounts runs f where there are mounts, and checks that the other
// tier refuses what needs them.
func eachTierWithMounts(t *testing.T, f func(*testing.T, tier)) {
	eachTier(t, func(t *testing.T, tier tier) {
		if tier.Isolation != runner.Landlock {
			f(t, tier)
			return
		}
		d := newDecoys(t)
		_, scratchErr := tier.open(t, d, func(c *runner.Config) { c.Scratch = []string{"build"} })
		_, overlayErr := runner.OpenWorkspace(t.Context(), runner.WorkspaceConfig{Tree: d.Tree, Overlay: true, Isolation: tier.Isolation})
		testkit.Contains(t, fmt.Sprint(scratchErr), "needs mounts")
		testkit.Contains(t, fmt.Sprint(overlayErr), "needs mounts")
	})
}

func (tier tier) overlay(t *testing.T, d *decoys) (*runner.Workspace, func(*runner.Config)) {
	testkit.WriteFiles(t, d.Tree, map[string]string{"src/a.go": "a", "src/deep/b.go": "b", "docs/x.md": "x", "docs/y.md": "y"})
	check(os.Chmod(d.Tree, 0o755))
	w := must(runner.OpenWorkspace(t.Context(), runner.WorkspaceConfig{Tree: d.Tree, Path: "/w", Overlay: true, Writable: []string{"docs/**"}, Isolation: tier.Isolation}))
	t.Cleanup(func() { check(w.Close()) })
	return w, func(c *runner.Config) { c.Workspace = w }
}

func TestScratchKeepsTheTreesFiles(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"build/kept": "tracked\n"})
		check(os.Symlink("kept", d.Tree+"/build/link"))
		o := tier.observe(t, d, func(c *runner.Config) { c.Scratch = []string{"build"} }, "sh", "-c",
			`exec 2>/dev/null; cd build; echo new >new; echo changed >kept; rm -f kept link; mv kept moved; cat new kept link`)
		check(expect(o.output, "new\ntracked\ntracked\n"))
		check(expectError(errorOf(os.Stat(d.Tree+"/build/new")), os.ErrNotExist))
	})
}

func TestOverlayAllowsWhatIsWritable(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		w, use := tier.overlay(t, d)
		before := testkit.ReadTree(t, d.Tree)
		o := tier.observe(t, d, use, "sh", "-ec", `mkdir -p out/bin; cp src/a.go out/bin/a; echo n >src/n.go; sed -i s/x/z/ docs/x.md; rm docs/y.md; cat docs/x.md`)
		check(expect(fmt.Sprint(o.Status, o.output, o.Violations), "0z[]"))
		check(w.WriteFile("new/dir/f", []byte("f"), 0o644))
		if _, ok := errors.AsType[runner.Violation](w.WriteFile("src/a.go", nil, 0o644)); !ok {
			t.Error("WriteFile changed a file that is not writable")
		}

		o = tier.observe(t, d, use, "sh", "-ec", `echo g >>new/dir/f; touch new/dir/g; rm new/dir/g; cat out/bin/a new/dir/f`)
		check(expect(o.output, "afg\n"))
		o = tier.observe(t, d, func(c *runner.Config) { use(c); c.ReadOnly = true }, "sh", "-c", `cat src/n.go; touch more`)
		testkit.Contains(t, o.output, "n\n", "Read-only")

		var changes string
		for _, c := range must(w.Changes()) {
			changes += fmt.Sprint(c.Kind, " ", c.Path, ", ")
		}
		check(expect(changes, "modified docs/x.md, deleted docs/y.md, added new/dir/f, added out/bin/a, added src/n.go, "))
		check(expect(testkit.ReadTree(t, d.Tree), before))
	})
}

func TestOverlayRemovesAndRenamesDirectories(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		w, use := tier.overlay(t, d)
		o := tier.observe(t, d, use, "sh", "-ec", `mv docs moved; mkdir docs new; mv new docs/; ls docs moved; rm -r docs`)
		check(expect(fmt.Sprint(o.Status, o.output, o.Violations), "0docs:\nnew\n\nmoved:\nx.md\ny.md\n[]"))
		check(expect(len(must(w.Changes())), 4))
	})
}

func TestOverlayCatchesForbiddenChanges(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		for script, want := range map[string]runner.Violation{
			`echo x >>src/a.go`:                            {Path: "src/a.go"},
			`echo x >src/a.go; /bin/cat src/a.go; echo no`: {Path: "src/a.go"},
			`ln -sf /etc/hosts file; cat ./src/../file`:    {Path: "file", Link: true},
			`ln -sf /etc/hosts docs/x.md; cat docs/x.md`:   {Path: "docs/x.md", Link: true},
			`rm src/a.go`:                        {Path: "src/a.go"},
			`chmod +x src/a.go`:                  {Path: "src/a.go"},
			`mv file x; printf decoy-text >file`: {Path: "file"}, // as it was
			`rm -r src/deep; mkdir src/deep`:     {Path: "src/deep/b.go"},
			`rm -r docs; ln -s /etc docs`:        {Path: "docs", Link: true},
		} {
			d := newDecoys(t)
			_, use := tier.overlay(t, d)
			o := tier.observe(t, d, use, "sh", "-c", script)
			if got := only[runner.Violation](o.events); o.output != "" || len(got) != 1 || got[0] != want || len(o.Violations) != 1 {
				t.Errorf("%s: got %+v and the output %q, want %+v", script, got, o.output, want)
			}
		}
	})
}

func TestToolsOnPathComeWithoutTheirNeighbours(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d, home := newDecoys(t), openDir(t)
		t.Setenv("HOME", home)
		testkit.WriteFiles(t, home, map[string]string{
			"lib/tool.sh": "#!/bin/sh\necho mine\n", "private.txt": decoyText, "bin/other": "#!/bin/sh\n",
			".cargo/bin/cargo": "#!/bin/sh\necho cargo\n", ".cargo/credentials.toml": decoyText,
			".local/bin/x": "#!/bin/sh\n", ".local/share/keyring": decoyText, "src/deploy.sh": "#!/bin/sh\necho deploy\n", "src/.env": decoyText,
		})
		check(errors.Join(os.Symlink("../lib/tool.sh", home+"/bin/ls"), os.Symlink(home+"/src/deploy.sh", home+"/bin/deploy"), os.Symlink("../private.txt", home+"/bin/notes")))
		o := tier.observe(t, d, func(c *runner.Config) {
			c.Path = fmt.Sprintf("%s/bin:%[1]s/.cargo/bin:%[1]s/.local/bin:%[1]s:/usr/bin:/bin", home)
		}, "sh", "-c", `ls; cargo; deploy; cd $0; cat private.txt bin/notes .cargo/credentials.toml .local/share/keyring src/.env`, home)
		testkit.Contains(t, o.output, "mine\ncargo\ndeploy\n")
		testkit.Lacks(t, o.output, decoyText)
	})
}
