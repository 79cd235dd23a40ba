package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// playing lists the descendants of this process that play a role.
func playing(role string) []int { return descendants("fumehood\x00" + role) }

// descendants lists those of this process that have word in their command line.
func descendants(word string) (pids []int) {
	for _, name := range alive(word) {
		pid := must(strconv.Atoi(name))
		for ancestor := pid; ancestor > 1; {
			task, _ := proc.Status(ancestor)
			if ancestor = task.Parent; ancestor == os.Getpid() {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func TestInitAndTheKeeperGiveUpTheirRights(t *testing.T) {
	ownFilters := proc.Field(must(proc.Read(os.Getpid(), "status")), "Seccomp_filters")
	eachTier(t, func(t *testing.T, tier tier) {
		d, mayKeep := newDecoys(t), map[string]uint64{wire.RoleInit: 1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_DAC_READ_SEARCH}
		var use func(*runner.Config)
		if tier.Isolation != runner.Landlock {
			_, use = tier.overlay(t, d)
			mayKeep[wire.RoleKeeper] = 0
		}
		tier.sandbox(t, d, use)
		for role, capabilities := range mayKeep {
			pids := playing(role)
			check(expect(len(pids), 1))
			if stage := append(playing(wire.RoleStage), descendants(wire.RoleRelay)...); role == wire.RoleInit && strings.Contains(string(must(proc.Read(stage[0], "cgroup"))), "/fumehood-") {
				capabilities |= 1 << unix.CAP_DAC_OVERRIDE // to remove that
			}
			for _, thread := range must(filepath.Glob(proc.Path(pids[0], "task/*/status"))) {
				status := map[string]string{}
				for line := range strings.Lines(string(must(os.ReadFile(thread)))) {
					name, value, _ := strings.Cut(line, ":")
					status[name] = strings.TrimSpace(value)
				}
				for _, set := range []string{"CapEff", "CapPrm", "CapInh", "CapAmb"} {
					if must(strconv.ParseUint(status[set], 16, 64))&^capabilities != 0 {
						t.Errorf("%s of %s has %s %s", thread, role, set, status[set])
					}
				}
				if status["NoNewPrivs"] != "1" || status["Seccomp_filters"] != fmt.Sprint(ownFilters+1) {
					t.Errorf("%s of %s has NoNewPrivs %s and %s filters", thread, role, status["NoNewPrivs"], status["Seccomp_filters"])
				}
				if tier.Isolation != runner.Landlock && slices.Contains(strings.Fields(status["Uid"]), "0") {
					t.Errorf("%s of %s is root's", thread, role)
				}
			}
		}
	})
}
