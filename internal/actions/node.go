package actions

import (
	"os"
	"path/filepath"
)

// RunnersNode returns the program with which the runner above us would start an
// Action for a runtime such as node24, or "" if there is none.
func RunnersNode(runtime string) string {
	bin := listenerDir()
	if bin == "" {
		return ""
	}
	for _, name := range []string{runtime, "node24"} { // it has the newest stand in for those that are gone
		node := filepath.Join(filepath.Dir(bin), "externals", name, "bin", "node")
		if _, err := os.Stat(node); err == nil {
			return node
		}
	}
	return ""
}
