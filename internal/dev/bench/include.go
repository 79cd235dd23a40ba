//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// dependencies makes a repository whose ignored node_modules has n files, of
// 100 bytes to 50 kB, in packages of 25 files and three directories.
func (b *bench) dependencies(n int) (repo string, size int) {
	repo = b.mkdir("repo")
	for i := range n {
		dir := b.mkdir(fmt.Sprintf("repo/node_modules/package%d/%s", i/25, []string{".", "lib", "lib/more"}[i%3]))
		content := strings.Repeat(fmt.Sprintf("exports.value%06d = require('./other').value;\n", i), []int{2, 10, 20, 20, 40, 40, 80, 160}[i%8]+1000*(1/(1+i%50)))
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("file%d.js", i)), []byte(content), 0o644))
		size += len(content)
	}
	check(os.WriteFile(filepath.Join(repo, ".gitignore"), []byte("node_modules\n"), 0o644))
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Begin"}} {
		b.once(contender{args: append([]string{"git"}, args...), dir: repo})
	}
	return repo, size
}

func (b *bench) include() {
	files := b.scaled(25_000)
	repo, size := b.dependencies(files)
	copied := filepath.Join(b.dir, "copy")
	// A known secret, so that every file is searched for one.
	run := func(flags ...string) contender {
		args := append([]string{"env", "BENCH_TOKEN=" + strings.Repeat("k3Zq", 6) + "x9", "fumehood", "run"}, flags...)
		return contender{args: append(args, "--", "true"), dir: repo, before: syscall.Sync}
	}
	costs := b.race(5,
		contender{args: []string{"cp", "-a", filepath.Join(repo, "node_modules"), copied}, before: removal(copied)},
		run("--include", "node_modules"),
		run("--include", "node_modules", "--workspace", "overlay"),
	)
	table("Included dependencies", fmt.Sprintf("A `node_modules` of %d files, %d MB, in the page cache. A run also searches them for secrets and removes its copy. Medians of 5 rounds.", files, size/megabyte),
		"Command", "Time", "CPU time", "Time against `cp -a`", "At most")
	row("`cp -a`", seconds(costs[0].wall), seconds(costs[0].cpu), "1.0×", "")
	for i, name := range []string{"A whole `run --include node_modules`", "The same in an overlay"} {
		factor := ratio(costs[i+1].wall, costs[0].wall)
		row(name, seconds(costs[i+1].wall), seconds(costs[i+1].cpu), fmt.Sprintf("%.1f× (%s)", factor, verdict(factor <= 1.5, false)), "1.5×")
	}
}
