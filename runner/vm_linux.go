package runner

import "github.com/fumehood/fumehood/runner/internal/backend/vm"

// Needs looks for what the tier [VM] needs of this machine, and starts no guest.
func (c VMConfig) Needs() []Need {
	qemu, qemuErr := vm.FindQEMU()
	kernel, kernelErr := vm.FindKernel(c.Kernel)
	accelerator := Need{"kvm", "not used; emulation is for tests, and no security boundary", nil}
	if !c.Emulate {
		accelerator = Need{"kvm", "/dev/kvm", vm.CheckKVM()}
	}
	return []Need{{"qemu", qemu, qemuErr}, {"vm-kernel", kernel.File, kernelErr}, accelerator}
}
