package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// host is what a machine's own files say about why a sandbox may fail on it.
type host struct {
	files fs.FS // its root
	root  bool  // we are
	abi   int   // of Landlock
}

func thisHost() host { return host{os.DirFS("/"), os.Geteuid() == 0, runner.LandlockABI()} }

// read returns "" for a file that this kernel does not have.
func (h host) read(name string) string {
	data, _ := fs.ReadFile(h.files, name)
	return strings.TrimSpace(string(data))
}

func (h host) sysctl(name string) string {
	return h.read("proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

func (h host) statusHas(line string) bool {
	return strings.Contains(h.read("proc/self/status"), "\n"+line+"\n")
}

func (h host) filtered() bool { return h.statusHas("Seccomp:\t2") }

// profile returns the AppArmor profile that is enforced on us, if any.
func (h host) profile() string {
	if name, enforced := strings.CutSuffix(h.read("proc/self/attr/current"), " (enforce)"); enforced {
		return name
	}
	return ""
}

// procIsMasked reports whether parts of /proc are covered, as in a container.
// The kernel then refuses a new /proc, which would show them.
func (h host) procIsMasked() bool {
	return strings.Contains(h.read("proc/self/mountinfo"), " /proc/sys ")
}

func (h host) inDocker() bool {
	_, err := fs.Stat(h.files, ".dockerenv")
	return err == nil
}

// confinement lists what keeps even root from building a sandbox, each with its cure.
func (h host) confinement() (fixes []string) {
	var options []string
	for _, c := range []struct {
		found       bool
		option, fix string
	}{
		{h.filtered(), "seccomp", "let the seccomp filter around this process allow user namespaces and mounts"},
		{h.profile() != "", "apparmor", fmt.Sprintf("let the AppArmor profile %q allow user namespaces, capabilities and mounts", h.profile())},
		{h.procIsMasked(), "systempaths", "start this container with /proc unmasked"},
	} {
		if c.found {
			options, fixes = append(options, "--security-opt "+c.option+"=unconfined"), append(fixes, c.fix)
		}
	}
	if h.inDocker() && len(options) > 0 {
		fixes = []string{"allow user namespaces and mounts by starting this container with " + strings.Join(options, " ")}
	}
	for _, kind := range []string{"mnt", "pid", "net", "ipc", "uts", "cgroup"} {
		if name := "user.max_" + kind + "_namespaces"; h.sysctl(name) == "0" {
			fixes = append(fixes, "raise the sysctl "+name+", which is 0")
		}
	}
	return fixes
}

// restrictions lists what keeps us from user namespaces, each with its cure.
func (h host) restrictions() (fixes []string) {
	if h.root && !h.procIsMasked() && !h.inDocker() { // outside a container, root needs none
		return nil
	}
	for _, s := range []struct{ name, value, fix string }{
		{"user.max_user_namespaces", "0", "raise the sysctl %s, which is 0"},
		{"kernel.unprivileged_userns_clone", "0", "set the sysctl %s=1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "set the sysctl %s=0 (or load an AppArmor profile that grants userns to this binary)"},
	} {
		if h.sysctl(s.name) == s.value {
			fixes = append(fixes, fmt.Sprintf(s.fix, s.name))
		}
	}
	return fixes
}

// namespacesFixes lists all that must change before we can build with namespaces.
func (h host) namespacesFixes() []string {
	if fixes := append(h.confinement(), h.restrictions()...); len(fixes) > 0 {
		return fixes
	}
	return []string{"run where user namespaces can be created and can mount, which they cannot in a chroot"}
}

// sudoCouldHelp reports whether root would get further than we do. A profile
// may let sudo out, but Docker's does not.
func (h host) sudoCouldHelp() bool {
	unconfined := len(h.confinement()) == 0 || (len(h.confinement()) == 1 && h.profile() != "" && !h.inDocker())
	return !h.root && unconfined && !h.statusHas("NoNewPrivs:\t1")
}

// landlockFix says how to get the Landlock that a tier needs, or "" if it is there.
func (h host) landlockFix(tier runner.Isolation) string {
	abi, wantMajor, wantMinor := 2, 5, 19
	if tier == runner.Landlock {
		abi, wantMajor, wantMinor = 4, 6, 7
	}
	var major, minor int
	_, _ = fmt.Sscanf(h.sysctl("kernel.osrelease"), "%d.%d", &major, &minor)
	switch {
	case h.abi >= abi:
		return ""
	case h.abi > 0 || major < wantMajor || (major == wantMajor && minor < wantMinor):
		return fmt.Sprintf("boot Linux %d.%d or later", wantMajor, wantMinor)
	case h.filtered():
		return "have landlock in the kernel's lsm= list, and its calls in the seccomp filter around this process"
	}
	return "add landlock to the lsm= list on the kernel's command line"
}
