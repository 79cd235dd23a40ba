package conformance

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

func TestStatusesAreAsInAShell(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"bare": "#!/bin/sh\nexit 9"})
		for command, want := range map[string]int{
			"sh,-c,exit 42": 42, "sh,-c,kill -9 $$": 137, "sh,-c,kill -SEGV $$": 139, "bash,-c,set -o pipefail; yes | head -1": 141,
			"absent": 127, "./file": 126, "./bare": 9,
		} {
			if o := tier.observe(t, d, nil, strings.Split(command, ",")...); o.Status != want {
				t.Errorf("%s: status %d, want %d\n%s", command, o.Status, want, o.output)
			}
		}
	})
}

func TestTheCommandIgnoresNoSignalThatItsCallerDoes(t *testing.T) {
	signal.Ignore(syscall.SIGHUP) // as under nohup; Go cannot undo it, and no test minds
	eachTier(t, func(t *testing.T, tier tier) {
		if o := tier.observe(t, newDecoys(t), nil, "sh", "-c", "kill -HUP $$"); o.Signal != syscall.SIGHUP {
			t.Errorf("status %d", o.Status)
		}
	})
}

func TestTheCommandsTimersAreOnTime(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		if got := tier.observe(t, newDecoys(t), nil, "cat", "/proc/self/timerslack_ns").output; got != "50000\n" {
			t.Errorf("they may be %q ns late", got)
		}
	})
}

func TestStreamsSignalsAndTheOutbox(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		sandbox := tier.sandbox(t, newDecoys(t), func(c *runner.Config) { c.OutboxSize = 1 << 20 })
		reader, writer := io.Pipe()
		said := make(chan string)
		go func() {
			lines := bufio.NewReader(reader)
			first := must(lines.ReadString('\n'))
			check(sandbox.Signal(syscall.SIGTERM))
			said <- first + string(must(io.ReadAll(lines)))
		}()
		result := must(sandbox.Run(t.Context(), runner.Command{
			Args:  []string{"sh", "-c", `trap 'echo bye; exit 7' TERM; umask 077; cp ~/a/b "$OUT"; read x; echo $x; while :; do sleep 0.01; done`},
			Env:   []string{"OUT=" + sandbox.Paths().Outbox},
			Stdin: strings.NewReader("hello\n"), Stdout: writer, HomeFiles: map[string][]byte{"a/b": []byte("kept")},
		}))
		writer.Close()
		check(expect(fmt.Sprint(<-said, result.Status, " ", string(must(sandbox.Outbox().ReadFile("b")))), "hello\nbye\n7 kept"))
	})
}

func TestNothingOutlivesTheRun(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		for _, end := range []string{"exit", "cancel"} {
			mark := fmt.Sprint("600.", rand.Uint32())
			ctx, cancel := context.WithCancel(t.Context())
			script := `setsid sh -c 'trap "" TERM HUP; sleep $0 & sleep $0' $0 & until [ -e ~/go ]; do grep -qa "^sleep.$0" /proc/*/cmdline 2>/dev/null && touch ~/go; done`
			if end == "cancel" {
				script += "; echo; wait"
			}
			running, stdout := io.Pipe()
			go func() {
				if errorOf(running.Read(make([]byte, 1))) == nil {
					cancel()
				}
			}()
			_, err := tier.sandbox(t, newDecoys(t), nil).Run(ctx, runner.Command{Args: []string{"sh", "-c", script, mark}, Stdout: stdout})
			check(errors.Join(expectError(err, ctx.Err()), stdout.Close()))
			check(expect(len(alive(mark))+len(descendants("qemu-system")), 0))
			cancel()
		}
	})
}

func TestLimits(t *testing.T) {
	sh := func(script string) []string { return []string{"sh", "-c", script} }
	small := runner.Limits{Disk: 4 << 20, Time: patience / 4}
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		for name, c := range map[string]struct {
			limits runner.Limits
			args   []string
			want   runner.Limit
		}{
			"time":             {runner.Limits{Time: 50 * time.Millisecond}, sh("trap '' TERM; sleep 600"), runner.LimitTime},
			"processes":        {runner.Limits{Processes: 20}, sh("for i in $(seq 200); do sleep 600 & done; wait"), runner.LimitProcesses},
			"memory":           {runner.Limits{Memory: 128 << 20}, d.args("parts", "fill memory"), runner.LimitMemory},
			"hidden memory":    {runner.Limits{Memory: 128 << 20, Time: patience / 4}, d.args("parts", "fill memory out of sight"), runner.LimitMemory},
			"memfd":            {runner.Limits{Memory: 128 << 20}, d.args("parts", "fill a memfd"), runner.LimitMemory},
			"disk":             {runner.Limits{Disk: 4 << 20}, sh("head -c 3000000 /dev/zero >~/a; head -c 3000000 /dev/zero >$TMPDIR/b"), runner.LimitDisk},
			"empty files":      {runner.Limits{Disk: 1 << 20}, sh("cd; seq 3000 | xargs touch"), runner.LimitDisk},
			"deleted files":    {small, sh("cd; exec 3>a; rm a; head -c 20000000 /dev/zero >&3; sleep 600"), runner.LimitDisk},
			"mapped files":     {small, d.args("parts", "fill deleted files that are only mapped"), runner.LimitDisk},
			"hidden file":      {small, d.args("parts", "fill a deleted file out of sight"), runner.LimitDisk},
			"closed directory": {small, sh("cd; mkdir -m 300 d; head -c 20000000 /dev/zero >d/a; sleep 600"), runner.LimitDisk},
			"long path":        {small, []string{"bash", "-c", "cd; n=$(printf %0250d 0); for i in {1..20}; do mkdir $n; cd $n; done; printf %020000000d 0 >a"}, runner.LimitDisk},
			"output":           {runner.Limits{Output: 1000}, sh("yes"), runner.LimitOutput},
			"within all": {
				runner.Limits{Time: patience, Processes: 20, Memory: 128 << 20, Disk: 4 << 20, Output: 1000},
				sh("for i in $(seq 50); do head -c 3000000 /dev/zero >~/a; done; echo done"), "",
			},
		} {
			t.Run(name, func(t *testing.T) {
				o := tier.observe(t, d, func(config *runner.Config) { config.Limits = c.limits }, c.args...)
				if o.Limit != c.want || (c.limits.Output > 0 && len(o.output) > 1000) {
					t.Errorf("%+v with %d bytes of output, want the limit %q", o.Result, len(o.output), c.want)
				}
			})
		}
	})
}

func TestWhatCannotBeMeasuredStopsTheRun(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		if tier.Isolation != runner.Landlock {
			return // a file system in memory knows its own size
		}
		sandbox := tier.sandbox(t, newDecoys(t), func(c *runner.Config) { c.Limits.Disk = 1 << 30 })
		_, err := sandbox.Run(t.Context(), runner.Command{Args: []string{"sh", "-c", "mkdir -p ~/" + strings.Repeat("d/", 1010) + "; sleep 600"}})
		testkit.Contains(t, fmt.Sprint(err), "cannot be measured")
	})
}
