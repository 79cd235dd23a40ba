package vm

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// GuestRole is what the guest's first process plays. A test changes it to play a fallen kernel.
var GuestRole = wire.RoleGuest

// command returns QEMU's. The relay gives it the kernel, the initramfs and the
// channel as descriptors 3 to 5, and reads its console.
func command(qemu string, p *wire.Plan) []string {
	processor := []string{"-accel", "kvm", "-cpu", "host", "-smp", fmt.Sprint(min(runtime.NumCPU(), 64))}
	options := "console=ttyS0 quiet loglevel=1 panic=-1 reboot=t cryptomgr.notests no_timer_check"
	if p.VM.Emulate {
		processor = []string{"-accel", "tcg,tb-size=512", "-cpu", "max,la57=off"}
		// With fine timers, the Go runtime's monitor wakes faster than an emulator can serve it.
		options += " mitigations=off highres=off" + clockRate()
	}
	share := func(tag, dir, more string) []string {
		return []string{"-fsdev", "local,security_model=none,multidevs=remap,id=" + tag + ",path=" + dir + more, "-device", "virtio-9p-device,fsdev=" + tag + ",mount_tag=" + tag}
	}
	args := append([]string{
		qemu, "-M", "microvm", "-m", fmt.Sprint(guestMemory(p) >> 20), "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-kernel", "/proc/self/fd/3", "-initrd", "/proc/self/fd/4", "-append", options + " -- " + GuestRole,
		"-chardev", "socket,id=channel,fd=5", "-device", "virtio-serial-device,max_ports=2", "-device", "virtserialport,chardev=channel,nr=1",
	}, processor...)
	args = append(args, share(guest.FixedTag, guest.Fixed, ",readonly=on")...)
	if p.Overlay {
		args = append(args, share(guest.LiveTag, guest.Live, "")...)
	}
	return args
}

// clockRate tells an emulated guest that of the host, whose counter it reads. On a
// busy host it would fail to measure that, and hang.
func clockRate() string {
	processor, _ := os.ReadFile("/proc/cpuinfo")
	_, rest, _ := strings.Cut(string(processor), "bogomips")
	var twiceTheMegahertz float64
	if _, err := fmt.Sscanf(rest, " : %f", &twiceTheMegahertz); err != nil {
		return ""
	}
	return fmt.Sprintf(" tsc=reliable tsc_early_khz=%.0f", twiceTheMegahertz*500)
}
