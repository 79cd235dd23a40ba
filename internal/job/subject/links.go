package subject

import (
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/snapshot"
)

// escapingLinks leaves out two kinds of link that installers make. One names the
// checkout's own path, which leads to the tree. The other stands in a directory
// of programs for a program in another, as a virtual environment's Python does.
func escapingLinks(m snapshot.Manifest, checkout string) []snapshot.Entry {
	var links snapshot.Manifest
	targets := map[string]string{}
	for _, e := range m {
		if e.Kind != snapshot.Symlink {
			continue
		}
		targets[e.Path] = e.Target
		if rest, ok := strings.CutPrefix(e.Target+"/", checkout+"/"); ok {
			e.Target = strings.Repeat("../", strings.Count(e.Path, "/")) + "./" + rest
		} else if isProgram(e.Path) && isProgram(e.Target) && path.IsAbs(e.Target) && path.Clean(e.Target) == e.Target {
			continue
		}
		links = append(links, e)
	}
	escaping := links.EscapingLinks()
	for i := range escaping {
		escaping[i].Target = targets[escaping[i].Path]
	}
	return escaping
}

func isProgram(name string) bool {
	return slices.Contains([]string{"bin", ".bin", "shims"}, path.Base(path.Dir(name)))
}
