package session

import (
	"strings"
	"testing"
)

func TestWhatLiesInGit(t *testing.T) {
	for name, want := range map[string]bool{
		"/.git/tree/.git": true, "/.git/tree/lib/.git/config": true,
		"/.git/tree/a": false, "/.git/tree/.github/a": false, "/.git/tree/a.git/b": false, "/other/.git": false,
	} {
		if got := isInGit(name, "/.git/tree"); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTheSetupsLogKeepsItsEndInWholeCharacters(t *testing.T) {
	var end tail
	end.add(strings.Repeat("é", maxSetupLog))
	end.add("end")
	if want := strings.Repeat("é", maxSetupLog/2-2) + "end"; end.text != want {
		t.Errorf("got %d bytes that begin with %.8q, want %d", len(end.text), end.text, len(want))
	}
}
