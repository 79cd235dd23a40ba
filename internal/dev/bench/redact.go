//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"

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

func (b *bench) redaction() {
	size := b.scaled(20 * megabyte)
	source := must(corpus.Source(filepath.Join(goRoot(), "src"), size))
	var rules config.ViperConfig
	check(toml.Unmarshal([]byte(config.DefaultConfig), &rules))
	var keywords []string
	for _, rule := range rules.Rules {
		keywords = append(keywords, rule.Keywords...)
	}
	keywordFile := b.write("keywords", []byte(strings.Join(keywords, "\n")))

	table("Redaction", fmt.Sprintf("%d MB of log and %d MB of the others on stdin, with decoding on, in MB per CPU-second. Medians of 5 rounds, one for gitleaks. "+
		"Fumehood also writes the text out; ripgrep only counts lines with gitleaks' keywords. Must reach 5 times betterleaks and 40 times gitleaks; the goal is 20 times betterleaks.", size*5/2/megabyte, size/megabyte),
		"Input", "Fumehood", "betterleaks", "gitleaks", "ripgrep", "Against betterleaks", "Against gitleaks")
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
			contender{stdin: file, args: []string{"rg", "-acFif", keywordFile}},
		)
		cells := []string{input.name}
		for _, c := range costs {
			cells = append(cells, fmt.Sprintf("%.1f", speed(len(input.text), c)))
		}
		row(append(cells, atLeast(ratio(costs[1].cpu, costs[0].cpu), 5, 20), atLeast(ratio(costs[2].cpu, costs[0].cpu), 40, 0))...)
	}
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
