package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// observed is a finished run.
type observed struct {
	runner.Result
	output string
	events []runner.Event
}

func only[T runner.Event](events []runner.Event) (found []T) {
	for _, event := range events {
		if e, ok := event.(T); ok {
			found = append(found, e)
		}
	}
	return found
}

func (tier tier) observe(t *testing.T, d *decoys, adjust func(*runner.Config), args ...string) (o observed) {
	t.Helper()
	o.Result, o.output = run(t, tier.sandbox(t, d, func(c *runner.Config) {
		c.OnEvent = func(e runner.Event) error { o.events = append(o.events, e); return nil }
		if adjust != nil {
			adjust(c)
		}
	}), args...)
	return o
}

func rules(r runner.Rules) func(*runner.Config) { return func(c *runner.Config) { c.Rules = r } }

func TestEveryProgramIsRecorded(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"s": "#!/bin/sh -e\nexit 3\n", "e": "#!/usr/bin/env bash\n"})
		o := tier.observe(t, d, nil, "bash", "-c", `(./s 'a b' '' $'\xff'); ./e; (cd /usr; exec -a git /bin/echo x); ./absent; exit 42`)
		var got []string
		for _, e := range only[runner.Exec](o.events)[1:] {
			got = append(got, fmt.Sprintf("%d<%d %s %s %q %s", e.ID, e.Parent, filepath.Base(e.File), strings.TrimPrefix(e.Script, d.Tree), e.Args, strings.Replace(e.Dir, d.Tree, ".", 1)))
		}
		sh := filepath.Base(must(filepath.EvalSymlinks("/bin/sh")))
		want := []string{
			`2<1 ` + sh + ` /s ["/bin/sh" "-e" "./s" "a b" "" "\xff"] .`,
			`3<1 env /e ["/usr/bin/env" "bash" "./e"] .`,
			`4<3 bash  ["bash" "./e"] .`,
			`5<1 echo  ["git" "x"] /usr`,
		}
		if !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		var exits []string
		for _, e := range only[runner.Exit](o.events) {
			exits = append(exits, fmt.Sprint(e.ID, e.Status, e.Replaced, e.Duration > 0))
		}
		check(expect(strings.Join(exits, ", "), "2 3 false true, 3 0 true true, 4 0 false true, 5 0 false true, 1 42 false true"))

		o = tier.observe(t, d, nil, d.args("parts", "exec from a thread")...)
		check(expect(fmt.Sprint(only[runner.Exec](o.events)[1].Args, o.output), "[echo from a thread]from a thread\n"))
	})
}

func TestTenThousandProgramsLoseNoRecord(t *testing.T) {
	if testing.Short() {
		t.Skip("takes some seconds")
	}
	o := tier{Isolation: runner.Auto}.observe(t, newDecoys(t), nil, "sh", "-c",
		`for j in $(seq 50); do (i=0; while [ $i -lt 200 ]; do /bin/true $j-$i; i=$((i+1)); done) & done; wait`)
	seen := map[string]bool{}
	for _, e := range only[runner.Exec](o.events) {
		if e.Args[0] == "/bin/true" && e.Parent == 1 {
			seen[e.Args[1]] = true
		}
	}
	check(expect(len(seen), 10_000))
	check(expect(len(only[runner.Exit](o.events)), 10_002))
}

func TestAllowGoesByTheFile(t *testing.T) {
	loader := slices.Concat(must(filepath.Glob("/lib64/ld-linux-*")), must(filepath.Glob("/lib/ld-linux-*")))[0]
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"ok": "#!/usr/bin/env bash\necho it ran\n", "other": "#!/usr/bin/env bash\necho it ran\n"})
		allow := rules(runner.Rules{Allow: []runner.Rule{{"echo", "it", "*"}, {"cp"}, {"ln"}, {"./ok"}, {self()}}})
		for script, allowed := range map[string]bool{
			`/bin/echo it ran`:                    true,
			`./ok`:                                true,
			`./other`:                             false,
			`ln -s $PWD/ok ~/ok; ~/ok`:            false,
			`/bin/echo -n it ran`:                 false,
			`/usr/bin/printf 'it ran'`:            false,
			`cp /bin/echo ~/echo; ~/echo it ran`:  false,
			`(exec -a printf /bin/echo it ran)`:   false,
			loader + ` /bin/echo it ran`:          false,
			`"$0" play parts 'exec a memfd' '{}'`: false,
		} {
			args := []string{"bash", "-c", script + "; echo status $?", self()}
			testkit.Contains(t, tier.observe(t, d, nil, args...).output, "it ran")
			if o := tier.observe(t, d, allow, args...); allowed {
				testkit.Contains(t, o.output, "it ran\nstatus 0")
			} else {
				testkit.Lacks(t, o.output, "it ran")
				testkit.Contains(t, o.output, "allow-exec", "status 126")
			}
		}

		o := tier.observe(t, d, rules(runner.Rules{Deny: []runner.Rule{{"echo"}}}), d.args("parts", "exec with exit refused")...)
		testkit.Lacks(t, o.output, "it ran")
		o = tier.observe(t, d, rules(runner.Rules{Deny: []runner.Rule{{"echo"}}}), loader, "/bin/echo", "it ran")
		testkit.Contains(t, o.output, "it ran") // the operator's own command
		o = tier.observe(t, d, rules(runner.Rules{Deny: []runner.Rule{{"echo"}}}), "sh", "-c", loader+" /bin/echo it ran")
		testkit.Contains(t, o.output, "dynamic loader")
	})
}

func TestDenyBeatsAskBeatsAllow(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		o := tier.observe(t, newDecoys(t), func(c *runner.Config) {
			c.Rules = runner.Rules{Allow: []runner.Rule{{"echo"}}, Ask: []runner.Rule{{"echo", "a*"}}, Deny: []runner.Rule{{"echo", "a3"}}}
			c.Ask = func(_ context.Context, e runner.Exec) bool { return e.Args[1] != "a2" }
		}, "sh", "-c", "for x in b a1 a2 a3; do /bin/echo $x ran; done; echo went on")
		testkit.Contains(t, o.output, "b ran\na1 ran\nwent on", `ask-exec "echo a*": it was not approved`, `deny-exec "echo a3"`)
		var verdicts []runner.Verdict
		for _, e := range only[runner.Exec](o.events) {
			verdicts = append(verdicts, e.Verdict)
		}
		check(expect(fmt.Sprint(verdicts), "[allowed allowed approved refused refused]"))
	})
}

func TestAskHoldsOnlyThatProcess(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		asked := make(chan struct{})
		o := tier.observe(t, newDecoys(t), func(c *runner.Config) {
			c.Rules.Ask = []runner.Rule{{"echo"}, {"true"}}
			c.Ask = func(ctx context.Context, e runner.Exec) bool {
				if e.Args[0] == "/bin/true" {
					<-asked
					return true
				}
				close(asked)
				<-ctx.Done() // silence
				return true
			}
		}, "sh", "-c", `/bin/echo it ran & /bin/true; kill -CONT $!; sleep 0.1; echo went on`)
		check(expect(o.output, "went on\n"))
		execs := only[runner.Exec](o.events)
		check(expect(execs[len(execs)-1].Verdict, runner.Refused))
	})
}

func TestLateAnswersDoNotDeafenInit(t *testing.T) {
	const held = 100
	var asked sync.WaitGroup
	asked.Add(held)
	ctx, cancel := context.WithCancel(t.Context())
	ended, answer := 0, make(chan struct{})
	sandbox := tier{Isolation: runner.Auto}.sandbox(t, newDecoys(t), func(c *runner.Config) {
		c.Rules.Ask = []runner.Rule{{"true"}}
		c.Ask = func(context.Context, runner.Exec) bool { asked.Done(); <-answer; return true }
		c.OnEvent = func(event runner.Event) error {
			if e, ok := event.(runner.Exec); ok && e.Verdict == runner.Refused {
				if ended++; ended == held {
					close(answer)
					time.AfterFunc(100*time.Millisecond, cancel)
				}
			}
			return nil
		}
	})
	reader, writer := io.Pipe()
	go func() { asked.Wait(); writer.Close() }()
	result, err := sandbox.Run(ctx, runner.Command{Stdin: reader, Args: []string{"bash", "-c", `for i in {1..100}; do /bin/true & done; read; kill -9 $(jobs -p); sleep 600`}})
	check(errors.Join(expectError(err, context.Canceled), expect(result.Status, 137))) // which only init can tell
}

func TestProgramsThatCannotBeInspectedDoNotRun(t *testing.T) {
	d, source := newDecoys(t), t.TempDir()
	testkit.WriteFiles(t, source, map[string]string{"go.mod": "module a\n", "a.go": `package main; func main() { println("it ran") }`})
	build := exec.Command("go", "build", "-buildvcs=false", "-o", d.Tree+"/foreign")
	build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+map[string]string{"amd64": "386", "arm64": "arm"}[runtime.GOARCH])
	check(build.Run())
	if out, err := exec.Command(d.Tree + "/foreign").CombinedOutput(); err != nil {
		t.Log("this kernel runs no 32-bit program anyway")
	} else {
		testkit.Contains(t, string(out), "it ran")
	}
	eachTier(t, func(t *testing.T, tier tier) {
		testkit.Lacks(t, tier.observe(t, d, nil, "sh", "-c", "./foreign; ./foreign with arguments").output, "it ran")

		// A program that may not be read hides its memory from a tracer without rights.
		o := tier.observe(t, d, nil, "sh", "-c", "cp /bin/echo ~/hidden; chmod 100 ~/hidden; ~/hidden it ran")
		last := only[runner.Exec](o.events)[3]
		if ran, named := strings.Contains(o.output, "it ran"), strings.HasSuffix(last.File, "/hidden") && last.Verdict == runner.Allowed; ran != named {
			t.Errorf("the record is %+v, and the output %q", last, o.output)
		}
	})
}

func TestAFailedRecordStopsTheRun(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		full := errors.New("the disk is full")
		sandbox := tier.sandbox(t, newDecoys(t), func(c *runner.Config) { c.OnEvent = func(runner.Event) error { return full } })
		check(expectError(errorOf(sandbox.Run(t.Context(), runner.Command{Args: []string{"sleep", "600"}})), full))
	})
}

func TestEscapesAreReported(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		o := tier.observe(t, d, nil, d.args("parts", "trace a refused call")...)
		check(expect(fmt.Sprint(o.Status, only[runner.RefusedSyscall](o.events)), fmt.Sprintf("0 [{1 %s kcmp}]", self())))
		o = tier.observe(t, d, nil, d.args("parts", "make a call that another filter refuses too")...)
		check(expect(fmt.Sprint(o.Status, only[runner.RefusedSyscall](o.events)), fmt.Sprintf("0 [{1 %s kcmp}]", self())))
		check(expect(tier.observe(t, d, nil, "sh", "-c", "kill -SYS $$").Signal, syscall.SIGSYS))
		if tier.Isolation != runner.Landlock {
			o = tier.observe(t, d, nil, d.args("parts", "ask a name server")...)
			check(expect(fmt.Sprint(o.Status, only[runner.NetworkAttempt](o.events)), fmt.Sprintf("0 [{1 %s 127.0.0.1:53}]", self())))
		}
	})
}

func TestSignalsDoNotEndInit(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		o := tier.observe(t, newDecoys(t), nil, "sh", "-c", `for s in HUP INT QUIT TERM SEGV ABRT KILL STOP; do kill -$s $PPID 2>/dev/null; done; /bin/echo went on`)
		check(expect(o.output, "went on\n"))

		tier.abi = cmp.Or(tier.abi, 4) // before Landlock confined signals
		d := newDecoys(t)
		check(expect(tier.observe(t, d, nil, d.args("parts", "queue signals at init")...).output, "went on\n"))
	})
}

func TestJobControl(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		o := tier.observe(t, newDecoys(t), nil, "bash", "-c", `
			(while :; do echo >>~/ticks; sleep 0.01; done) &
			kill -STOP $!; until grep -q '^State:.[tT]' /proc/$!/status; do :; done; sleep 0.1
			a=$(cat ~/ticks | wc -l); sleep 0.2; [ $a = $(cat ~/ticks | wc -l) ] && echo stopped
			kill -CONT $!; until [ $a != $(cat ~/ticks | wc -l) ]; do :; done; echo continued`)
		testkit.Contains(t, o.output, "stopped\ncontinued\n")
	})
}

func TestDenyKnowsAScriptByItsName(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"deploy": "#!/bin/sh -e\necho to $1\n"})
		o := tier.observe(t, d, rules(runner.Rules{Deny: []runner.Rule{{"deploy", "live"}}}), "sh", "-c", "./deploy test; ./deploy live")
		testkit.Contains(t, o.output, "to test", `deny-exec "deploy live"`)
		testkit.Lacks(t, o.output, "to live")
	})
}

func TestARelativeEntryOfPATHSuppliesNoCommand(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d := newDecoys(t)
		testkit.WriteFiles(t, d.Tree, map[string]string{"true": "#!/bin/sh\nexit 9\n"})
		here := func(c *runner.Config) { c.Path = ".:" + c.Path }
		check(expect(tier.observe(t, d, here, "env", "true").Status, 9))
		check(expect(tier.observe(t, d, here, "true").Status, 0))
	})
}

// Landlock keeps /proc from being written as well, so no attempt tells the two locks apart.
func TestProcIsReadOnlyAndHidesTheHost(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		if tier.Isolation != runner.Landlock {
			testkit.Contains(t, tier.observe(t, newDecoys(t), nil, "grep", " /proc proc ", "/proc/mounts").output, " /proc proc ro,")
			check(expect(tier.observe(t, newDecoys(t), nil, "cat", "/proc/cmdline").output, ""))
		}
	})
}
