//go:build linux

package session

import (
	"strings"
	"testing"
)

func TestWhereACacheIsShown(t *testing.T) {
	for name, value := range map[string]string{"GOPATH": "/first:/second", "GOMODCACHE": "", "GOCACHE": "", "XDG_CACHE_HOME": "/xdg", "CARGO_HOME": ""} {
		t.Setenv(name, value)
	}
	for item, want := range map[string]string{
		"go":           "/first/pkg/mod at go/pkg/mod, /xdg/go-build at .cache/go-build",
		"cargo":        "/home/a/.cargo/registry at .cargo/registry",
		"~/.cache/pip": "/home/a/.cache/pip at /home/a/.cache/pip, /home/a/.cache/pip at .cache/pip",
		"/home/ab/pip": "/home/ab/pip at /home/ab/pip",
	} {
		var places []string
		for _, c := range placesOf(item, "/home/a") {
			places = append(places, c.Source+" at "+c.Target)
		}
		if got := strings.Join(places, ", "); got != want {
			t.Errorf("%s: got %s, want %s", item, got, want)
		}
	}
}
