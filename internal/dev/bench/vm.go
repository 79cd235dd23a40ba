//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fumehood/fumehood/runner"
)

func (b *bench) vm() {
	kernel, accelerator, processor := os.Getenv("FUMEHOOD_TEST_KERNEL"), "tcg", "-cpu max,la57=off"
	options := "console=ttyS0 quiet loglevel=1 panic=-1 reboot=t cryptomgr.notests no_timer_check"
	if needs := (runner.VMConfig{}).Needs(); needs[len(needs)-1].Err == nil {
		accelerator, processor = "kvm", "-cpu host"
	} else {
		options += " mitigations=off highres=off tsc=reliable tsc_early_khz=" + firstLine("awk", `/bogomips/ { printf "%d", $3 * 500; exit }`, "/proc/cpuinfo")
	}
	b.once(contender{dir: b.dir, args: []string{"sh", "-ec", `cp "$(command -v busybox)" true; echo true | cpio --quiet -o -H newc >initramfs`}})
	bare := append(strings.Fields("qemu-system-x86_64 -M microvm -m 2496 -nodefaults -display none -no-reboot -serial null -initrd initramfs -accel "+accelerator+" "+processor),
		"-kernel", kernel, "-append", options+" rdinit=/true")
	// A virtual host hands free memory back within seconds, and it is then slow to touch.
	// Back to back, the shorter boot would run on what the longer one has just paid for.
	pause := func() { time.Sleep(5 * time.Second) }
	costs := b.race(9,
		contender{dir: b.dir, before: pause, args: bare},
		contender{dir: b.smallRepository(), before: pause, args: []string{"fumehood", "run", "--isolation", "vm", "--vm-kernel", kernel, "--vm-accel", accelerator, "--max-memory", "2GiB", "--", "true"}},
	)
	table("A virtual machine", fmt.Sprintf("`%s` under `%s`, with %s; medians of 9 rounds, each boot after a pause of 5 s. The bare guest has the same memory and kernel options, and only busybox's `true` as its init. "+
		"Must be at most 1.5 times that.", filepath.Base(kernel), accelerator, strings.Join(strings.Fields(firstLine(bare[0], "--version"))[:4], " ")), "Guest", "Time", "Against a bare boot")
	ours := ratio(costs[1].wall, costs[0].wall)
	row("A bare boot", seconds(costs[0].wall), "1.0×")
	row("`fumehood run --isolation vm -- true`", seconds(costs[1].wall), fmt.Sprintf("%.2f× (%s)", ours, verdict(ours <= 1.5, false)))
}
