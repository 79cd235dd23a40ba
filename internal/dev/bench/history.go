//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// longHistory makes a packed repository of 500 files, in which each of the
// commits changes one.
func (b *bench) longHistory(commits int) string {
	file := must(os.Create(filepath.Join(b.dir, "commits")))
	stream := bufio.NewWriter(file)
	for i := range commits {
		content := strings.Repeat(fmt.Sprintf("This is file %d.\n", i%500), 50) + fmt.Sprintf("Commit %d changed it.\n", i)
		fmt.Fprintf(stream, "commit refs/heads/main\ncommitter Bench <bench@example.com> %d +0000\ndata 7\nChange\n", 1e9+int64(i))
		fmt.Fprintf(stream, "M 644 inline dir%d/file%d.txt\ndata %d\n%s\n", i%20, i%500, len(content), content)
	}
	check(stream.Flush())
	check(file.Close())
	dir := b.mkdir("long")
	b.once(contender{dir: dir, args: []string{"sh", "-ec", "git init -qb main; git fast-import --quiet <../commits; git repack -qadf; git checkout -q main"}})
	return dir
}

func (b *bench) history() {
	commits := b.scaled(50_000)
	long, short := b.longHistory(commits), filepath.Join(b.dir, "short")
	b.once(contender{args: []string{"git", "clone", "-q", "--depth=1", "file://" + long, short}})
	clone := filepath.Join(b.dir, "clone")
	costs := b.race(5,
		contender{dir: short, args: append(fumehoodRun, "true")},
		contender{dir: long, args: append(fumehoodRun, "true")},
		contender{args: []string{"git", "clone", "-q", "file://" + long, clone}, before: removal(clone)},
	)
	table("History", "A run copies the git objects that its refs reach. The repository has 500 files, and each commit changes one. Medians of 5 rounds.",
		"Command", "Time", "CPU time")
	row("`fumehood run -- true`, 1 commit", seconds(costs[0].wall), seconds(costs[0].cpu))
	row(fmt.Sprintf("The same, %d commits", commits), seconds(costs[1].wall), seconds(costs[1].cpu))
	row("`git clone` of those, on the same disk", seconds(costs[2].wall), seconds(costs[2].cpu))
}
