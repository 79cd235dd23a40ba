package execdir

import "testing"

func TestChoose(t *testing.T) {
	const noexec = "/proc"
	if !Noexec(noexec) {
		t.Skip("/proc is not mounted noexec here")
	}
	usable, none := t.TempDir(), func(string) bool { return false }
	t.Setenv("TMPDIR", usable)
	if got := Choose("/usr", none); got != "/usr" {
		t.Errorf("a directory that will do was passed over for %s", got)
	}
	if got := Choose(noexec, none); got != usable {
		t.Errorf("got %s, want %s", got, usable)
	}
	if got := Choose(noexec, func(string) bool { return true }); got != noexec {
		t.Errorf("got %s, which was to be avoided", got)
	}
}
