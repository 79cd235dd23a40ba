//go:build linux

// Bench measures the fumehood on PATH beside its peers, and prints Markdown.
// scripts/bench installs the peers and runs it.
package main

import (
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

type section struct {
	name string
	run  func(*bench)
}

var sections = []section{
	{"redact", (*bench).redaction},
	{"cores", (*bench).cores},
	{"floods", (*bench).floods},
	{"alarms", (*bench).alarms},
	{"snapshot", (*bench).snapshots},
	{"include", (*bench).include},
	{"start", (*bench).start},
	{"vm", (*bench).vm},
	{"history", (*bench).history},
	{"gate", (*bench).gate},
	{"calls", (*bench).calls},
	{"proofs", (*bench).proofs},
	{"growth", (*bench).growth},
}

// bench is one section's run.
type bench struct {
	dir   string // for its files, and the programs' HOME
	scale float64
}

// scaled returns an input's size, or a number of rounds, at the chosen scale.
func (b *bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if len(os.Args) == 5 && os.Args[1] == clientCommand {
		playClient(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	scale := flag.Float64("scale", 1, "multiply the sizes of inputs by this `factor`; 0.01 only shows that it works")
	flag.Usage = func() {
		log.Printf("scripts/bench [-scale FACTOR] [SECTION...], with sections among: %s", strings.Join(names, " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	if *scale <= 0 || slices.ContainsFunc(flag.Args(), func(arg string) bool { return !slices.Contains(names, arg) }) {
		flag.Usage()
		os.Exit(2)
	}

	describeMachine()
	if *scale != 1 {
		fmt.Printf("\nInputs are scaled by %g, so these are not the standard figures.\n", *scale)
	}
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			b := &bench{dir: must(os.MkdirTemp("", s.name)), scale: *scale}
			s.run(b)
			check(os.RemoveAll(b.dir))
		}
	}
}

func describeMachine() {
	cpu := runtime.GOARCH
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); model != nil {
		cpu = string(model[1])
	}
	fmt.Printf("Machine: %s, %d cores, Linux %s, %s, uid %d, load %s at the start.\n\n", cpu, runtime.NumCPU(),
		firstLine("uname", "-r"), firstLine("findmnt", "-no", "FSTYPE", "-T", os.TempDir()), os.Getuid(),
		strings.Fields(firstLine("cat", "/proc/loadavg"))[0])
	fmt.Printf("Versions: %s, %s, %s, %s, %s, %s, sandbox-runtime %s on Node %s, %s.\n", goProgram("fumehood"), goProgram("gitleaks"), goProgram("betterleaks"),
		firstLine("vectorscan", "version"), firstLine("rg", "--version"), firstLine("bwrap", "--version"), firstLine("srt", "--version"), firstLine("node", "--version"), runtime.Version())
}

func firstLine(args ...string) string {
	line, _, _ := strings.Cut(string(must(exec.Command(args[0], args[1:]...).Output())), "\n")
	return line
}

// goProgram names a program with its module's version, which "go install" does
// not tell the peers themselves.
func goProgram(name string) string {
	return name + " " + must(buildinfo.ReadFile(must(exec.LookPath(name)))).Main.Version
}

// check ends the program on an error: no figure is better than a wrong one.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
