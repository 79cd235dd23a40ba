package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

func layer(t *testing.T, text string) policy.Layer {
	t.Helper()
	if text == "" {
		return nil
	}
	l, err := policy.ParseFile(filepath.Join(os.TempDir(), "policy.yml"), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// The guests of scripts/test-machines show most of these on real kernels.
// Ubuntu's sysctl exists only in Ubuntu's.
func TestWaysOutFitTheCause(t *testing.T) {
	type files = map[string]string
	const (
		ubuntuSysctl = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
		ubuntuFix    = "set the sysctl kernel.apparmor_restrict_unprivileged_userns=0 (or load an AppArmor profile that grants userns to this binary)"
		dockerFix    = "allow user namespaces and mounts by starting this container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
		weakerTier   = "set isolation: landlock, which is weaker"
	)
	docker := files{
		".dockerenv": "", "proc/self/status": "Name:\tx\nSeccomp:\t2\nMore:\t1", "proc/self/attr/current": "docker-default (enforce)\n",
		"proc/self/mountinfo": "1 2 0:3 /sys /proc/sys ro - proc proc rw\n",
	}
	for name, c := range map[string]struct {
		kernel            string
		abi               int
		root              bool
		files             files
		blocked           string // the tiers that fail for another reason than Landlock
		settings, ceiling string
		want              string
	}{
		"Ubuntu without sudo": {kernel: "6.8.0", abi: 4, files: files{ubuntuSysctl: "1\n"}, blocked: "namespaces sudo",
			want: "Ways out: " + ubuntuFix + "; or give this user passwordless sudo; or " + weakerTier},
		"Ubuntu, asked for namespaces": {kernel: "6.8.0", abi: 4, files: files{ubuntuSysctl: "1\n"}, blocked: "namespaces", settings: "isolation: namespaces",
			want: "Ways out: " + ubuntuFix + "; or set isolation: sudo; or " + weakerTier},
		"a service that may gain no privileges": {kernel: "6.8.0", abi: 4, blocked: "namespaces sudo", ceiling: "isolation: auto",
			files: files{"proc/sys/user/max_user_namespaces": "0\n", ubuntuSysctl: "0\n", "proc/self/status": "Name:\tx\nNoNewPrivs:\t1\nMore:\t1"},
			want:  "Way out: raise the sysctl user.max_user_namespaces, which is 0"},
		"Docker": {kernel: "6.12.1", abi: 6, files: docker, blocked: "namespaces sudo", want: "Ways out: " + dockerFix + "; or " + weakerTier},
		"Docker, with an overlay": {kernel: "6.12.1", abi: 6, files: docker, blocked: "namespaces sudo", settings: "workspace: overlay",
			want: "Ways out: " + dockerFix + "; or do without the overlay and scratch, and " + weakerTier},
		"Docker on 6.1": {kernel: "6.1.0", abi: 2, root: true, files: docker, blocked: "namespaces sudo",
			want: "Ways out: " + dockerFix + "; or boot Linux 6.7 or later, and " + weakerTier},
		"6.1, asked for landlock": {kernel: "6.1.0", abi: 2, settings: "isolation: landlock", want: "Ways out: set isolation: namespaces; or boot Linux 6.7 or later"},
		"5.15":                    {kernel: "5.15.0", abi: 1, root: true, want: "Way out: boot Linux 5.19 or later (or, weaker, set unsafe-without-landlock: true)"},
		"5.10 under a ceiling":    {kernel: "5.10.0", ceiling: "isolation: auto", want: "Way out: boot Linux 5.19 or later"},
		"Landlock is off":         {kernel: "6.8.0", ceiling: "unsafe-without-landlock: false", want: "Way out: add landlock to the lsm= list on the kernel's command line"},
		"nothing is wrong":        {kernel: "6.8.0", abi: 4, want: "A plain sandbox works here, so look for the cause in this run's settings and files"},
	} {
		p, err := policy.Preview(layer(t, c.settings), nil, layer(t, c.ceiling))
		if err != nil {
			t.Fatal(err)
		}
		root := fstest.MapFS{"proc/sys/kernel/osrelease": {Data: []byte(c.kernel)}}
		for name, content := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		e := newExaminer(t.Context(), p)
		e.host = host{root, c.root, c.abi}
		e.probe = func(t trial) error {
			if slices.Contains(strings.Fields(c.blocked), string(t.tier)) || (c.abi < 2 && !t.withoutLandlock) || (c.abi < 4 && t.tier == runner.Landlock) {
				return errors.ErrUnsupported
			}
			return nil
		}
		if got := e.waysOut(); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
