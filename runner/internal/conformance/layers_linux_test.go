package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// layered is a tree with a cache of the host's beside it.
type layered struct {
	t      *testing.T
	tier   tier
	d      *decoys
	config runner.WorkspaceConfig
}

func newLayered(t *testing.T, tier tier) layered {
	d, cache := newDecoys(t), openDir(t)
	testkit.WriteFiles(t, d.Tree, map[string]string{"src/a.go": "a\n", "src/b.go": "b\n", "docs/x.md": "x\n", "lock": "lock\n"})
	testkit.WriteFiles(t, cache, map[string]string{"old/warm": "warm\n", "gone": "gone\n"})
	check(os.Chmod(d.Tree, 0o755))
	return layered{t, tier, d, runner.WorkspaceConfig{
		Tree: d.Tree, Path: "/w", Overlay: true, Isolation: tier.Isolation, StateDir: diskDir(t), Caches: []runner.Cache{{Source: cache, Target: "go/pkg/mod"}},
	}}
}

// diskDir is not beneath /tmp, which many distributions keep in memory.
func diskDir(t *testing.T) string {
	dir := must(os.MkdirTemp("/var/tmp", "fumehood-test-"))
	t.Cleanup(func() { check(runner.RemoveKept(dir)) })
	return dir
}

func (l layered) open() *runner.Workspace { return must(runner.OpenWorkspace(l.t.Context(), l.config)) }

func (l layered) runIn(w *runner.Workspace, script string) (runner.Result, string) {
	sandbox := l.tier.sandbox(l.t, l.d, func(c *runner.Config) { c.Workspace, c.Limits.Disk = w, l.config.Disk })
	defer sandbox.Close()
	return run(l.t, sandbox, "sh", "-ec", script)
}

// fresh runs a script in a workspace of its own.
func (l layered) fresh(script string) (runner.Result, string) {
	w := l.open()
	defer func() { check(w.Close()) }()
	return l.runIn(w, script)
}

// frozen returns the same on top of what script makes.
func (l layered) frozen(onDisk bool, script string, leaveOut runner.Filter) layered {
	making := l
	making.config.Unguarded, making.config.OnDisk = true, onDisk
	w := making.open()
	result, said := making.runIn(w, script)
	check(expect(fmt.Sprint(result.Status, result.Violations, said), "0 []"))
	l.config.Base = must(w.Freeze(leaveOut))
	l.t.Cleanup(func() { check(l.config.Base.Close()) })
	return l
}

func TestEachViewOfALayerIsFresh(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		pipe := "mkfifo pipe"
		if tier.Isolation == runner.VM { // QEMU opens no special file for a guest
			pipe = "test -z $(mkfifo pipe 2>/dev/null && echo made)"
		}
		for _, onDisk := range []bool{true, false} {
			l := newLayered(t, tier)
			tree, cache := testkit.ReadTree(t, l.d.Tree), testkit.ReadTree(t, l.config.Caches[0].Source)
			l = l.frozen(onDisk, `mkdir -p deps/x; echo dep >deps/x/f; echo new >src/n.go; `+pipe+`; ln -s x/f deps/link; chmod 555 deps/x
				echo changed >lock; rm src/b.go; rm -r docs; mkdir docs; echo y >docs/y.md; chmod 500 src
				cd; echo home >made; echo no >unwanted; mkdir go/pkg/sumdb; echo more >go/pkg/mod/old/more`,
				func(f runner.NewFile) bool { return f.InHome && f.Path == "unwanted" })
			testkit.Contains(t, strings.Join(l.config.Base.Changed, " "), "lock")
			check(expect(fmt.Sprint(l.config.Base.LeftOut), fmt.Sprint([]runner.NewFile{{InHome: true, Path: "unwanted"}})))
			for range 2 {
				result, said := l.fresh(`cat lock src/* docs/* deps/link ~/made ~/go/pkg/mod/old/*; test ! -e pipe -a ! -e ~/unwanted -a ! -e src/left
					echo >>deps/x/f; rm src/n.go ~/made ~/go/pkg/mod/gone; touch src/left; echo cold >~/go/pkg/mod/old/warm`)
				check(expect(fmt.Sprint(result.Status, result.Violations, strings.Fields(said)), "0 [] [lock a b new x y dep home more warm]"))
			}
			check(expect(testkit.ReadTree(t, l.d.Tree), tree))
			check(expect(testkit.ReadTree(t, l.config.Caches[0].Source), cache))
		}
	})
}

func TestALayersFilesAreNoChangesAndTheTreeStaysGuarded(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		l := newLayered(t, tier).frozen(true, `mkdir deps; touch deps/a deps/b src/n.go`, nil)
		w := l.open()
		defer w.Close()
		result, _ := l.runIn(w, `echo >deps/a; echo >lock`)
		check(expect(fmt.Sprint(result.Violations), fmt.Sprint([]runner.Violation{{Path: "lock"}})))
		check(expect(fmt.Sprint(must(w.Changes())), "[{deps/a added -rw-r--r--} {lock modified -rw-r--r--}]"))
	})
}

func TestALinkIntoALayerChangesWithItsTarget(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		l := newLayered(t, tier)
		check(os.Symlink("deps/conf", l.d.Tree+"/conf"))
		l = l.frozen(true, `mkdir deps; echo made >deps/conf; touch ~/conf`, nil)
		result, said := l.fresh(`cat conf; touch deps/other`)
		check(expect(fmt.Sprint(result.Violations, said), "[]made\n"))
		for _, script := range []string{`echo other >deps/conf`, `ln -sf /etc/hosts deps/conf; cat conf`, `rm -r deps; ln -s /etc deps`} {
			result, said := l.fresh(script)
			check(expect(fmt.Sprint(len(result.Violations), result.Violations[0].Path, said), "1conf"))
		}
		check(os.Symlink("/fumehood/home/conf", l.d.Tree+"/in-home"))
		result, _ = l.fresh(`true`)
		check(expect(result.Violations[0].Path, "in-home"))
	})
}

func TestKeptChangesOutliveTheWorkspace(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		l := newLayered(t, tier)
		l.config.Keep, l.config.Unguarded = diskDir(t)+"/kept", true
		l.fresh(`echo one >~/made; echo two >lock; rm -r docs ~/go/pkg/mod/gone; mkdir -p ro/dir; chmod 500 ro`)
		result, said := l.fresh(`cat ~/made lock; test ! -e docs -a ! -e ~/go/pkg/mod/gone`)
		check(expect(fmt.Sprint(result.Status, said), "0one\ntwo\n"))
		check(runner.RemoveKept(l.config.Keep))
		check(expect(len(must(os.ReadDir(l.config.StateDir))), 0))
	})
}

func TestChangesOnDiskCountAsDiskAndNotAsMemory(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		for onDisk, want := range map[bool]runner.Limit{true: "", false: runner.LimitMemory} {
			if testing.Short() { // as on the old kernels, which leave no choice of the place
				break
			}
			l := newLayered(t, tier)
			l.config.OnDisk = onDisk
			w := l.open()
			sandbox := tier.sandbox(t, l.d, func(c *runner.Config) { c.Workspace, c.Limits.Memory = w, 48<<20 })
			result, _ := run(t, sandbox, "sh", "-c", `head -c 32M /dev/zero >big; head -c 32M /dev/zero >~/big`)
			check(expect(result.Limit, want))
			check(sandbox.Close())
			check(w.Close())
		}
		l := newLayered(t, tier)
		l.config.OnDisk, l.config.Disk = true, 3<<20
		result, _ := l.fresh(`for f in big ~/big; do head -c 2M /dev/zero >$f; done`)
		check(expect(result.Limit, runner.LimitDisk))
	})
}

func TestHomeFilesReplaceWhatALayerLeft(t *testing.T) {
	eachTierWithMounts(t, func(t *testing.T, tier tier) {
		l := newLayered(t, tier).frozen(true, `cd; ln -s /w/lock link; ln -s /w/src linked; mkdir -p dir/sub closed; touch closed/a file; chmod 500 dir closed .`, nil)
		w := l.open()
		defer w.Close()
		var said strings.Builder
		ours := []byte("ours\n")
		sandbox := tier.sandbox(t, l.d, func(c *runner.Config) { c.Workspace = w })
		defer sandbox.Close()
		result := must(sandbox.Run(t.Context(), runner.Command{
			Args: []string{"sh", "-c", "cat lock src/a.go; cd; cat link linked/a.go dir closed/a file/a"}, Stdout: &said, Stderr: &said,
			HomeFiles: map[string][]byte{"link": ours, "linked/a.go": ours, "dir": ours, "closed/a": ours, "file/a": ours},
		}))
		check(expect(fmt.Sprint(result.Violations, said.String()), "[]lock\na\n"+strings.Repeat("ours\n", 5)))
	})
}

func TestRootCopiesNeitherTheTreeNorACache(t *testing.T) {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if ids, _ := os.ReadFile("/proc/self/uid_map"); err != nil || testing.Short() || !strings.Contains(string(ids), "4294967295") {
		return // only the host's root, on a recent kernel, maps ids
	}
	check(unix.Close(context))
	l := newLayered(t, tier{Isolation: runner.Namespaces})
	l.config.Tree, l.config.Caches[0].Source = diskDir(t), diskDir(t)
	testkit.WriteFiles(t, l.config.Caches[0].Source, map[string]string{"roots": "root's\n"})
	w := l.open()
	defer w.Close()
	result, said := l.runIn(w, `echo mine >>~/go/pkg/mod/roots; cat ~/go/pkg/mod/roots`)
	check(expect(fmt.Sprint(result.Status, said, len(must(os.ReadDir(l.config.StateDir)))), "0root's\nmine\n0"))
}
