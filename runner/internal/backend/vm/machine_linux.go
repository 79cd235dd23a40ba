package vm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/sudo"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

const kvmDevice = "/dev/kvm"

// FindQEMU does not consult PATH, which earlier steps of a job can extend.
func FindQEMU() (string, error) {
	if runtime.GOARCH != "amd64" {
		return "", errors.New("QEMU's microvm exists only for x86-64; use another isolation")
	}
	for _, path := range []string{"/usr/bin/qemu-system-x86_64", "/usr/local/bin/qemu-system-x86_64"} {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", errors.New("qemu-system-x86_64 is not in /usr/bin; install the package qemu-system-x86")
}

// CheckKVM says what keeps QEMU from the device.
func CheckKVM() error {
	tier, _ := hostTier() // without one, no sandbox gets this far
	return checkKVM(os.DirFS("/"), func() bool {
		_, throughSudo := tier.(sudo.Backend)
		return os.Geteuid() == 0 || throughSudo || unix.Access(kvmDevice, unix.R_OK|unix.W_OK) == nil
	})
}

func checkKVM(root fs.FS, mayOpen func() bool) error {
	const otherwise = "; for a test alone, vm-accel: tcg emulates"
	processor, _ := fs.ReadFile(root, "proc/cpuinfo")
	flags := strings.Fields(string(processor))
	switch _, err := fs.Stat(root, kvmDevice[1:]); {
	case !slices.Contains(flags, "vmx") && !slices.Contains(flags, "svm"):
		return errors.New("the processor offers no KVM; switch virtualisation on in the firmware or, in a virtual machine, nested virtualisation" + otherwise)
	case err != nil:
		return fmt.Errorf("there is no %s; load kvm_intel or kvm_amd or, in a container, add --device %[1]s%s", kvmDevice, otherwise)
	case !mayOpen():
		return fmt.Errorf("this user may not open %s; add the user to the group kvm, or run: sudo chown $USER %[1]s%s", kvmDevice, otherwise)
	}
	return nil
}

// examine finds all that a machine needs, and completes the plan.
func examine(p *wire.Plan) (*image, error) {
	qemu, err := FindQEMU()
	if err == nil && !p.VM.Emulate {
		err = CheckKVM()
	}
	if err != nil {
		return nil, err
	}
	p.VM.QEMU = command(qemu, p)
	return imageOf(p.VM.Kernel)
}
