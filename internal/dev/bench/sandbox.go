//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/fumehood/fumehood/internal/dev/corpus"
)

var (
	fumehoodRun = []string{"fumehood", "run", "--"}
	bubblewrap  = []string{"bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--"}
)

// smallRepository makes a repository of 20 files.
func (b *bench) smallRepository() string {
	dir := b.tree("repository", 20)
	b.once(contender{dir: dir, args: []string{"sh", "-ec", "git init -q; git add .; git -c user.name=Bench -c user.email=bench@example.com commit -qm Start"}})
	return dir
}

func (b *bench) start() {
	repo, settings := b.smallRepository(), filepath.Join(b.dir, "srt.json")
	check(os.WriteFile(settings, []byte(`{"network": {"allowedDomains": [], "deniedDomains": []},
		"filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`), 0o644))
	costs := b.race(101,
		contender{dir: repo, args: append(bubblewrap, "true")},
		contender{dir: repo, args: append(fumehoodRun, "true")},
		contender{dir: repo, args: []string{"srt", "--settings", settings, "true"}, rounds: 11},
	)
	table("Start", "Running `true` in a repository of 20 files; medians of 101 rounds, 11 for sandbox-runtime. "+
		"Fumehood's time includes the snapshot, the broker, the audit trail and the result directory. Must be at most 5 times bubblewrap's; the goal is 3.",
		"Sandbox", "Time", "Against bubblewrap")
	ours := ratio(costs[1].wall, costs[0].wall)
	row("bubblewrap", milliseconds(costs[0].wall), "1.0×")
	row("`fumehood run`", milliseconds(costs[1].wall), fmt.Sprintf("%.1f× (%s)", ours, verdict(ours <= 5, ours <= 3)))
	row("sandbox-runtime", milliseconds(costs[2].wall), fmt.Sprintf("%.1f×", ratio(costs[2].wall, costs[0].wall)))
}

func execLoop(n int) []string {
	return []string{"sh", "-ec", `i=0; while [ $i -lt ` + strconv.Itoa(n) + ` ]; do /bin/true; i=$((i+1)); done`}
}

func (b *bench) gate() {
	repo := b.smallRepository()
	table("Exec gate", "Medians, start-up included. The build starts from an empty cache, in each sandbox's own temporary directory. "+
		"The cost is against bubblewrap, which has namespaces but no gate.",
		"Work", "No sandbox", "bubblewrap", "Fumehood", "Cost", "Must be at most")
	compare := func(work string, rounds int, most float64, args []string) {
		temp := b.mkdir("tmp")
		costs := b.race(rounds,
			contender{dir: repo, args: args},
			contender{dir: repo, args: slices.Concat(bubblewrap[:len(bubblewrap)-1], []string{"--bind", temp, temp, "--"}, args)},
			contender{dir: repo, args: slices.Concat([]string{"fumehood", "run", "--read", goRoot(), "--"}, args)},
		)
		extra := 100 * (ratio(costs[2].wall, costs[1].wall) - 1)
		row(work, seconds(costs[0].wall), seconds(costs[1].wall), seconds(costs[2].wall),
			fmt.Sprintf("%+.1f%% (%s)", extra, verdict(extra <= most, false)), fmt.Sprintf("%.0f%%", most))
	}
	execs := b.scaled(5000)
	compare(fmt.Sprintf("%d execs of `/bin/true`, 7 rounds", execs), 7, 30, execLoop(execs))
	compare("`go build encoding/json`, 5 rounds", 5, 5,
		[]string{"sh", "-ec", `cache=$(mktemp -d); GOCACHE=$cache go build encoding/json; rm -r "$cache"`})
}

func (b *bench) growth() {
	table("Ten times the size", "One run of each. Time must grow no faster than the work, and memory not at all, but for a snapshot's manifest. "+
		"Memory is the peak resident size of the largest process.",
		"Work", "Size", "Time", "Memory", "Time at ten times the size", "Memory", "Growth of time")
	compare := func(work, unit string, size int, prepare func(size int) contender) {
		var took [2]time.Duration
		cells := []string{work, strconv.Itoa(size) + " " + unit}
		for i, n := range []int{size, 10 * size} {
			spent, memory := b.onceWithMemory(prepare(n))
			took[i] = spent.wall
			cells = append(cells, seconds(spent.wall), fmt.Sprintf("%.0f MB", memory))
		}
		row(append(cells, fmt.Sprintf("%.1f×", ratio(took[1], took[0])))...)
	}
	compare("Snapshot, empty store", "files", b.scaled(10_000), func(n int) contender {
		store := filepath.Join(b.dir, "store")
		return contender{args: snapshotCreate(store, b.tree(fmt.Sprint("tree", n), n)), before: removal(store)}
	})
	block := b.write("log", corpus.BuildLog(10*megabyte))
	compare("Redacting a log from a pipe", "MB", 10*b.scaled(10), func(n int) contender {
		return contender{args: []string{"bash", "-eo", "pipefail", "-c", `for _ in $(seq "$1"); do cat "$0"; done | fumehood redact`, block, strconv.Itoa(n / 10)}}
	})
	repo := b.smallRepository()
	compare("Exec loop under the gate", "execs", b.scaled(10_000), func(n int) contender {
		return contender{dir: repo, args: slices.Concat(fumehoodRun, execLoop(n))}
	})
}
