//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/dev/corpus"
)

var fumehoodRedact = []string{"env", "DEPLOY_TOKEN=plum-Tree-8841", "fumehood", "redact"}

func (b *bench) write(name string, content []byte) string {
	path := filepath.Join(b.dir, name)
	check(os.WriteFile(path, content, 0o644))
	return path
}

// speed is in megabytes for each second of CPU time, so that a program gains
// nothing by using more cores.
func speed(size int, c cost) float64 { return float64(size) / megabyte / c.cpu.Seconds() }

// ofTheRules saves the rules' keywords or expressions.
func (b *bench) ofTheRules(what string) string {
	return b.write(what, must(exec.Command("list", what).Output()))
}

func (b *bench) redaction() {
	size := b.scaled(20 * megabyte)
	source := must(corpus.Source(filepath.Join(goRoot(), "src"), size))
	keywords, database := b.ofTheRules("keywords"), filepath.Join(b.dir, "database")
	b.once(contender{stdin: b.ofTheRules("expressions"), args: []string{"sh", "-c", `vectorscan compile >"$0"`, database}})

	table("Redaction", fmt.Sprintf("%d MB of log and %d MB of the others on stdin, with decoding on, in MB per CPU-second. Medians of 5 rounds, one for gitleaks. "+
		"Fumehood also writes the text out. Vectorscan only matches Fumehood's expressions, compiled beforehand, and ripgrep only counts the lines with their keywords. "+
		"Must reach 15 times betterleaks; the goal is 20.", size*5/2/megabyte, size/megabyte),
		"Input", "Fumehood", "betterleaks", "gitleaks", "Vectorscan", "ripgrep", "Against betterleaks")
	for _, input := range []struct {
		name string
		text []byte
	}{{"Made-up build log", corpus.BuildLog(size * 5 / 2)}, {"Go's source", source}, {"Made-up JSON transcript", corpus.Transcript(source, size)}} {
		file := b.write("input", input.text)
		peer := func(name string) []string {
			return []string{name, "stdin", "--no-banner", "--exit-code", "0", "--max-decode-depth", "2"}
		}
		costs := b.race(5,
			contender{stdin: file, args: fumehoodRedact},
			contender{stdin: file, args: peer("betterleaks")},
			contender{stdin: file, args: peer("gitleaks"), rounds: 1},
			contender{stdin: file, args: []string{"vectorscan", "scan", database}},
			contender{stdin: file, args: []string{"rg", "-acFif", keywords}},
		)
		cells := []string{input.name}
		for _, c := range costs {
			cells = append(cells, fmt.Sprintf("%.1f", speed(len(input.text), c)))
		}
		row(append(cells, atLeast(ratio(costs[1].cpu, costs[0].cpu), 15, 20))...)
	}
}

func (b *bench) cores() {
	size := b.scaled(200 * megabyte)
	log := b.write("log", corpus.BuildLog(size))
	b.once(contender{args: []string{"gzip", "-k", log}})
	on := func(cores string) contender {
		return contender{stdin: log, args: append([]string{"taskset", "-c", cores}, fumehoodRedact...)}
	}
	scan := func(file string) contender {
		return contender{args: []string{"sh", "-c", `fumehood scan "$0"; [ $? -lt 2 ]`, file}}
	}
	costs := b.race(7, on("0"), on("0,1"), scan(log+".gz"), scan(log), contender{args: []string{"zcat", log + ".gz"}})
	packed := ratio(costs[2].wall, costs[3].wall+costs[4].wall)
	table("Cores and compression", fmt.Sprintf("%d MB of the made-up build log; medians of 7 rounds, in wall time.", size/megabyte), "Work", "Time", "Against", "Time", "Ratio", "Bound")
	row("`redact` on two cores", seconds(costs[1].wall), "On one", seconds(costs[0].wall), atLeast(ratio(costs[0].wall, costs[1].wall), 1.6, 0), "At least 1.6 times as fast")
	row("`scan` of the gzipped log", seconds(costs[2].wall), "`zcat` and a plain `scan`", seconds(costs[3].wall+costs[4].wall),
		fmt.Sprintf("%.1f× (%s)", packed, verdict(packed <= 1.5, false)), "At most 1.5 times as long")
}

func (b *bench) floods() {
	size := b.scaled(10 * megabyte)
	rate := func(text []byte) float64 {
		return speed(len(text), b.race(3, contender{stdin: b.write("input", text), args: fumehoodRedact})[0])
	}
	usual := rate(corpus.BuildLog(size))
	table("Floods", fmt.Sprintf("%d MB of text that is made to be slow, in MB per CPU-second; medians of 3 rounds. "+
		"Each must keep a fiftieth of the build log's %.0f. What exceeds the work budget is withheld, not passed.", size/megabyte, usual),
		"Flood", "Speed", "Share of the usual")
	for _, flood := range corpus.Floods {
		got := rate(flood.Bytes(size))
		row(flood.Name, fmt.Sprintf("%.1f", got), fmt.Sprintf("1/%.1f (%s)", usual/got, verdict(usual/got <= 50, false)))
	}
}
