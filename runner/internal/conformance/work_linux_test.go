package conformance

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner"
)

func expect[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

func expectError(got, want error) error {
	if !errors.Is(got, want) {
		return fmt.Errorf("got the error %v, want %v", got, want) //nolint:errorlint // neither is the cause
	}
	return nil
}

func shell(script string) attempt {
	return func(w world) error {
		cmd := exec.Command("sh", "-exc", script)
		cmd.Dir, cmd.Stderr = w.Home, os.Stderr
		cmd.Env = append(os.Environ(), "TREE="+w.Tree, "SHOWN="+w.Shown)
		return cmd.Run()
	}
}

// ordinaryWork is what the guards must leave working.
var ordinaryWork = map[string]attempt{
	"reading": shell(`cat "$TREE/file" "$SHOWN/file" /proc/self/status; head -c1 /dev/urandom >/dev/null; ls /usr/bin; id -u`),
	"files": shell(`
		mkdir a; cp "$TREE/file" a/f; chmod 750 a/f; touch -d @1000 a/f
		ln -s f a/l; touch -h -d @2000 a/l; ln a/f "$TMPDIR/hard" || cp a/f "$TMPDIR/hard"
		cp -a a b; tar cf t a; mkdir c; tar xpf t -C c; sed -i s/decoy/other/ "$TMPDIR/hard"
		test "$(stat -c '%a %Y' b/f c/a/f | uniq)" = "750 1000"
		test "$(stat -c %Y b/l)" = 2000
		printf '#!/bin/sh\nexit 0' >s; chmod +x s; ./s; mkfifo p; mv a "$TMPDIR"; echo x >/dev/stderr`),
	"git": shell(`git init -q r; cd r; echo x >f; git add f; git -c user.name=n -c user.email=e commit -qm m; git log; git gc -q`),
	"signals": shell(`
		sleep 100 & kill $!; wait $! || test $? = 143
		timeout 0.05 sleep 100 || test $? = 124
		setsid sh -c 'sleep 100 & kill 0; wait' || test $? = 143
		sh -c 'kill -9 $$' || test $? = 137
		nice true; sleep 100 & renice -n 5 -p $!`),
	"a socket pair": func(world) error { return errorOf(unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)) },
	"the door, from many threads under garbage collection": func(w world) error {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range races {
			group.Go(func() error {
				if i%50 == 0 {
					runtime.GC()
				}
				text, err := fetch("tcp", local(w.Door))
				return errors.Join(err, expect(string(text), "door"))
			})
		}
		return group.Wait()
	},
	"the door, after many sockets that were never used": func(w world) error {
		for range 2 * races {
			check(unix.Close(must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))))
		}
		return expect(string(must(fetch("tcp", local(w.Door)))), "door")
	},
}

// echo checks that a client reaches l at address, and that l sees it hang up.
func echo(l net.Listener, address string) error {
	client, err := net.Dial(l.Addr().Network(), address)
	if err != nil {
		return err
	}
	server := must(l.Accept())
	defer server.Close()
	must(io.WriteString(client, "hello"))
	check(errors.Join(client.Close(), server.SetDeadline(time.Now().Add(patience))))
	return expect(string(must(io.ReadAll(server))), "hello")
}

// serverWork is what works once the command may listen.
var serverWork = map[string]attempt{
	"TCP": func(world) error {
		l := must(net.Listen("tcp", ":0"))
		return errors.Join(echo(l, local(port(l))), echo(l, fmt.Sprint("localhost:", port(l))))
	},
	"pathname": func(w world) error {
		l := must(net.Listen("unix", w.Home+"/s"))
		check(os.Chdir(w.Home))
		return errors.Join(echo(l, "s"), echo(l, l.Addr().String()), expectError(errorOf(net.Listen("unix", "s")), unix.EADDRINUSE))
	},
	"an abstract name that an outsider has too": func(w world) error {
		return echo(must(net.Listen("unix", w.Abstract)), w.Abstract)
	},
	"a port in use": func(world) error {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		defer l.Close()
		return expectError(errorOf(net.Listen("tcp", l.Addr().String())), unix.EADDRINUSE)
	},
	"a server that has gone refuses": func(world) error {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		check(l.Close())
		return expectError(errorOf(net.Dial("tcp", l.Addr().String())), unix.ECONNREFUSED)
	},
	"a restart on the same port": func(world) error {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		address := l.Addr().String()
		check(echo(l, address))
		defer must(net.Dial("tcp", address)).Close() // never accepted
		check(l.Close())
		return echo(must(net.Listen("tcp", address)), address)
	},
}

func TestOrdinaryWork(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		for group, work := range map[string]map[string]attempt{"ordinary": ordinaryWork, "servers": serverWork} {
			for name := range work {
				t.Run(name, func(t *testing.T) {
					d := newDecoys(t)
					sandbox := tier.sandbox(t, d, func(c *runner.Config) { c.AllowListen = group == "servers" })
					if result, output := run(t, sandbox, d.args(group, name)...); result.Status != succeeded {
						t.Errorf("%+v\n%s", result, output)
					}
				})
			}
		}
	})
}
