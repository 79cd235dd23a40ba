package toolchain

import (
	"os"
	"strings"

	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// withheld says why a sandbox will not see the files at path, or "" if it will.
func (s *Set) withheld(path string) string {
	if s.host.MayShow(path) != nil {
		return "this machine's ceiling does not grant them under read"
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	if home, err := os.Stat(s.getenv("HOME")); err == nil && os.SameFile(info, home) {
		return "a home directory is never shown whole"
	}
	for _, private := range s.host.Private {
		resolved := trust.Real(path)
		if trust.Within(resolved, trust.Real(private)) && (s.host.ToolCache == "" || !trust.Within(resolved, trust.Real(s.host.ToolCache))) {
			return "they lie among the runner's own files"
		}
	}
	if !isOpenToAll(info) && s.host.Isolation != runner.Landlock && isTrueRoot() {
		return "a sandbox that root starts runs as another user, who may not read them"
	}
	return ""
}

func isOpenToAll(info os.FileInfo) bool { return info.Mode()&0o005 == 0o005 }

// isTrueRoot is false in a user namespace that has no other user to become.
func isTrueRoot() bool {
	table, _ := os.ReadFile("/proc/self/uid_map")
	ids := strings.Fields(string(table))
	return os.Geteuid() == 0 && (len(ids) != 3 || ids[2] != "1")
}
