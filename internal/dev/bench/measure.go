//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// contender is a command to be timed. Its output is thrown away.
type contender struct {
	args   []string
	dir    string
	stdin  string // a file
	before func() // not timed
	rounds int    // if not zero, it takes part in only so many
}

// cost is what a command took.
type cost struct{ wall, cpu time.Duration }

// race runs the contenders in turn, round after round, so that a change in the
// machine's load hits them alike. It returns the median cost of each.
func (b *bench) race(rounds int, contenders ...contender) []cost {
	walls, cpus := make([][]time.Duration, len(contenders)), make([][]time.Duration, len(contenders))
	for round := range b.scaled(rounds) {
		for i, c := range contenders {
			if c.rounds == 0 || round < c.rounds {
				sample := b.once(c)
				walls[i], cpus[i] = append(walls[i], sample.wall), append(cpus[i], sample.cpu)
			}
		}
	}
	costs := make([]cost, len(contenders))
	for i := range costs {
		costs[i] = cost{median(walls[i]), median(cpus[i])}
	}
	return costs
}

func median(samples []time.Duration) time.Duration {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func (b *bench) once(c contender) cost {
	if c.before != nil {
		c.before()
	}
	var stderr bytes.Buffer
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Stderr = &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.mkdir("home"), "TMPDIR=" + b.mkdir("tmp")}
	if cmd.Dir = c.dir; c.dir == "" {
		cmd.Dir = b.mkdir("empty")
	}
	if c.stdin != "" {
		file := must(os.Open(c.stdin))
		defer file.Close()
		cmd.Stdin = file
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%q: %w\n%s", c.args, err, &stderr))
	}
	return cost{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// onceWithMemory also returns the peak resident size of the largest process, in
// MB. GNU time measures it, since a child of ours would start with our own peak.
func (b *bench) onceWithMemory(c contender) (cost, float64) {
	report := filepath.Join(b.dir, "peak")
	c.args = append([]string{"/usr/bin/time", "--format=%M", "--output=" + report}, c.args...)
	took := b.once(c)
	kibibytes := must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(report)))), 64))
	return took, kibibytes * 1024 / megabyte
}

func (b *bench) mkdir(name string) string {
	path := filepath.Join(b.dir, name)
	check(os.MkdirAll(path, 0o755))
	return path
}

const megabyte = 1_000_000

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// atLeast shows a factor, and how it stands against the least and the hoped-for.
func atLeast(got, least, goal float64) string {
	return fmt.Sprintf("%.1f× (%s)", got, verdict(got >= least, goal > 0 && got >= goal))
}

func verdict(enough, goal bool) string {
	switch {
	case goal:
		return "goal met"
	case enough:
		return "met"
	}
	return "**missed**"
}

// table prints a section's heading, its method and its table's head.
func table(title, method string, columns ...string) {
	fmt.Printf("\n## %s\n\n%s\n\n", title, method)
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
