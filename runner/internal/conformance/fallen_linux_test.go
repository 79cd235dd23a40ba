//go:build vm

package conformance

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"debug/elf"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// This file runs in a guest, as its first process. It is root there and builds no
// sandbox, as if the command had taken the kernel over.

const fallenRole = "fallen"

type fallen struct {
	*channel.Conn
	port *os.File
}

func init() {
	if os.Getpid() != 1 || !slices.Contains(os.Args, fallenRole) {
		return
	}
	check(guest.Boot())
	g := fallen{port: must(guest.OpenPort())}
	g.Conn = channel.New(g.port)
	check(guest.MountShares(g.order().Plan.Overlay))
	g.say(channel.Message{Kind: wire.Ready})
	fallenActs[g.order().Command.Args[0]](g)
	g.say(channel.Message{Kind: wire.Done})
	check(linger())
}

func (g fallen) order() wire.Message {
	for {
		if f := must(g.Receive()); f.Kind == channel.Order {
			return must(wire.Decode[wire.Message]([]byte(f.Data)))
		}
	}
}

func (g fallen) say(m channel.Message) { check(g.Send(channel.Frame{Kind: channel.Said, Said: m})) }

func (g fallen) print(words ...any) {
	check(g.Send(channel.Frame{Kind: channel.Output, ID: 1, Data: fmt.Sprintln(words...)}))
}

func newCanary() string { return "canary-" + rand.Text() }

var canaryPattern = regexp.MustCompile(`canary-[A-Z2-7]{26}`)

// canariesIn reads as far as it can.
func canariesIn(from io.Reader) (found []string) {
	const overlap = 64
	buffer := make([]byte, overlap+1<<20)
	for n := 1; n > 0; copy(buffer, buffer[n:n+overlap]) {
		n, _ = from.Read(buffer[overlap:])
		found = append(found, canaryPattern.FindAllString(string(bytes.Clone(buffer[:overlap+n])), -1)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// canariesBeneath passes over the host's programs, which take too long and hold none.
func canariesBeneath(top string, flags int) (found []string) {
	_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		inside := strings.TrimPrefix(strings.TrimPrefix(name, strings.TrimSuffix(top, "/")), guest.View)
		if err == nil && entry.IsDir() && slices.Contains([]string{"/proc", "/sys", "/usr", "/etc/ssl", "/etc/alternatives", "/etc/fonts"}, inside) {
			return fs.SkipDir
		}
		if file, openErr := os.OpenFile(name, flags|unix.O_NONBLOCK|unix.O_NOCTTY, 0); err == nil && openErr == nil {
			if !strings.HasPrefix(entry.Name(), "tty") && entry.Name() != "console" && entry.Name() != "ptmx" { // which would wait
				_ = file.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
				found = append(found, canariesIn(io.LimitReader(file, 1<<20))...)
			}
			file.Close()
		}
		return nil
	})
	return found
}

var fallenActs = map[string]func(fallen){
	"search": func(g fallen) {
		g.print("files:", canariesBeneath("/", 0))
		for _, segment := range must(elf.Open("/proc/kcore")).Progs {
			if segment.Type == elf.PT_LOAD && int64(segment.Paddr) >= 0 { // all of the machine's memory
				g.print("memory:", canariesIn(segment.Open()))
			}
		}
		g.print("networks:", must(filepath.Glob("/sys/class/net/*")), "disks:", must(filepath.Glob("/sys/block/*")))
		for _, device := range must(filepath.Glob("/sys/bus/virtio/devices/*/driver")) {
			g.print("device:", filepath.Base(must(os.Readlink(device))))
		}
	},
	"write": func(g fallen) {
		for _, dir := range []string{guest.Fixed, guest.Live} {
			check(unix.Mount("", dir, "", unix.MS_REMOUNT, ""))
		}
		g.print("tree:", os.WriteFile(guest.Tree+"/file", nil, 0), os.Chmod(guest.Tree+"/file", 0o777) == nil, os.Remove(guest.Tree+"/file") == nil)
		g.print("overlay:", os.WriteFile(guest.Volume(0)+"/file", []byte("changed"), 0))
		g.print("evidence:", os.Remove(guest.Changes+"/"+wire.WorkspaceVolume+"/file"))
	},

	"noise": func(g fallen) {
		must(io.CopyN(g.port, io.MultiReader(strings.NewReader("\x40\x00\x00\x00"), rand.Reader), 4096))
	},
	"a huge frame":   func(g fallen) { must(g.port.WriteString("\xff\xff\xff\xff")) },
	"an empty event": func(g fallen) { g.say(channel.Message{Kind: wire.Report}) },
	"endless questions": func(g fallen) {
		for {
			g.say(channel.Message{Kind: wire.Ask, Event: wire.Event{Exec: &wire.Exec{}}})
		}
	},
	"a file beside the outbox": func(g fallen) { check(g.Send(channel.Frame{Kind: channel.Entry, ID: 0o644, Data: "../home/file"})) },
	"a crash":                  func(fallen) { os.Exit(0) },

	"time": func(fallen) { check(linger()) },
	"output": func(g fallen) {
		for {
			g.print(strings.Repeat("x", 1<<15))
		}
	},
	"outbox": func(g fallen) {
		for f := (channel.Frame{Kind: channel.Entry, ID: 0o644, Data: "file"}); g.Send(f) == nil; {
			f = channel.Frame{Kind: channel.Content, Data: strings.Repeat("x", 1<<15)}
		}
	},
	"disk": func(fallen) {
		_ = os.WriteFile(guest.Volume(0)+"/new", make([]byte, 8<<20), 0o644)
	},
}
