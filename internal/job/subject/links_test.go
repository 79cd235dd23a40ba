package subject

import (
	"testing"

	"github.com/fumehood/fumehood/snapshot"
)

func TestWhichLinksEscape(t *testing.T) {
	for name, c := range map[string]struct {
		target  string
		escapes bool
	}{
		".venv/bin/python3":    {"/usr/bin/python3", false},
		"node_modules/own":     {"/work/app/packages/own", false},
		"node_modules/the-top": {"/work/app", false},
		"a/climbs":             {"/work/app/../secret", true},
		"neighbour":            {"/work/app2/file", true},
		"settings":             {"/usr/bin/python3", true},
		"bin/key":              {"/home/u/.ssh/id_ed25519", true},
		"bin/roundabout":       {"/home/u/.ssh/../bin/x", true},
	} {
		got := escapingLinks(snapshot.Manifest{{Path: name, Kind: snapshot.Symlink, Target: c.target}}, "/work/app")
		if len(got) > 0 != c.escapes || c.escapes && got[0].Target != c.target {
			t.Errorf("%s -> %s: got %v", name, c.target, got)
		}
	}
}
