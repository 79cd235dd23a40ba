package roles

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// These sort late, so a role that imported one would wait for most of the program's initialisers.
func TestRolesImportNothingThatDelaysTheirStart(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	imports := strings.Fields(string(out))
	if err != nil || !slices.Contains(imports, "os") {
		t.Fatalf("got %q and %v", out, err)
	}
	for _, late := range []string{"net", "regexp", "unique", "text/template"} {
		if slices.Contains(imports, late) {
			t.Errorf("the roles import %s", late)
		}
	}
}
