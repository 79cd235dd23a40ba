package vm

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// What needs a guest is tested in package conformance, by scripts/test-vm.

func TestEachLackOfKVMHasItsRemedy(t *testing.T) {
	capable := &fstest.MapFile{Data: []byte("flags : fpu vmx sse\n")}
	whole := fstest.MapFS{"proc/cpuinfo": capable, "dev/kvm": {}}
	for remedy, root := range map[string]fstest.MapFS{"nested virtualisation": {"dev/kvm": {}}, "--device /dev/kvm": {"proc/cpuinfo": capable}, "group kvm": whole} {
		testkit.Contains(t, fmt.Sprint(checkKVM(root, func() bool { return false })), remedy, "vm-accel: tcg")
	}
	if err := checkKVM(whole, func() bool { return true }); err != nil {
		t.Error(err)
	}
}

const (
	dependencies = "kernel/9p.ko.zst: kernel/9pnet.ko.zst kernel/netfs.ko.zst\nkernel/9pnet_virtio.ko.zst: kernel/9pnet.ko.zst\nkernel/other.ko:\n"
	builtIn      = "kernel/virtio_mmio.ko\nkernel/virtio-console.ko\n"
)

func TestAKernelsModulesAreFoundWhereverItWasUnpacked(t *testing.T) {
	for kernel, modules := range map[string]string{"boot/vmlinuz-6.1": "lib/modules/6.1", "boot/vmlinuz-6.12": "usr/lib/modules/6.12", "6.9/vmlinuz": "6.9"} {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir, map[string]string{kernel: "", modules + "/modules.dep": dependencies, modules + "/modules.builtin": builtIn})
		found, err := FindKernel(dir + "/" + kernel)
		if got := strings.ReplaceAll(fmt.Sprint(found.Modules), dir+"/"+modules+"/kernel/", ""); got != "[9pnet.ko.zst 9pnet_virtio.ko.zst netfs.ko.zst 9p.ko.zst]" {
			t.Errorf("%s: %s, %v", kernel, got, err)
		}
		testkit.WriteFiles(t, dir, map[string]string{modules + "/modules.builtin": ""})
		_, err = FindKernel(dir + "/" + kernel)
		testkit.Contains(t, fmt.Sprint(err), "lacks virtio_mmio", "vm-kernel")
	}
}

func FuzzModuleTable(f *testing.F) {
	f.Add(dependencies, builtIn)
	f.Add(dependencies+"../virtio_mmio.ko: /etc/shadow\n", builtIn)
	f.Fuzz(func(t *testing.T, table, builtIn string) {
		files, _ := loadOrder(table, builtIn)
		for _, file := range files {
			if !filepath.IsLocal(file) {
				t.Errorf("%q lies elsewhere", file)
			}
		}
	})
}

func TestOnlyKVMBringsTheDevice(t *testing.T) {
	for emulate, device := range map[bool]string{true: "", false: kvmDevice} {
		p := &wire.Plan{VM: wire.VM{Emulate: emulate}}
		p.VM.QEMU = command("qemu", p)
		line := strings.Join(p.VM.QEMU, " ")
		if outerPlan(p).Device != device || strings.Contains(line, "-accel kvm") == emulate || strings.Contains(line, "mitigations=off") != emulate {
			t.Errorf("the device is %q, and the command %s", outerPlan(p).Device, line)
		}
	}
}

// FuzzGuestsWord holds what reaches the caller to what it takes for granted of an init.
func FuzzGuestsWord(f *testing.F) {
	var honest bytes.Buffer
	for _, m := range []channel.Message{
		{Kind: wire.Ready},
		{Kind: wire.Ask, Event: wire.Event{Exec: &wire.Exec{Args: []string{"a"}}}},
		{Kind: wire.Report, Event: wire.Event{Exit: &wire.Exit{}, Violation: &wire.Violation{}}},
		{Kind: wire.Done, Result: wire.Result{Status: 3}},
		{Kind: wire.Done, Result: wire.Result{Status: -1}},
	} {
		_ = channel.New(&honest).Send(channel.Frame{Kind: channel.Said, Said: m})
	}
	f.Add(honest.Bytes())
	f.Fuzz(func(t *testing.T, line []byte) {
		var c checker
		c.started.Store(true)
		for conn, count := channel.New(bytes.NewBuffer(line)), 0; ; count++ {
			m, err := c.next(conn)
			if err != nil {
				return
			}
			events := 0
			for _, field := range reflect.ValueOf(m.Event).Fields() {
				if !field.IsNil() {
					events++
				}
			}
			isEvent := m.Kind == wire.Report || m.Kind == wire.Ask && m.Event.Exec != nil
			if (m.Kind == wire.Ready) != (count == 0) || isEvent != (events == 1) || !isEvent && m.Kind != wire.Ready && m.Kind != wire.Done || uint(m.Result.Status) > 255 {
				t.Fatalf("message %d is %+v", count, m)
			}
		}
	})
}
