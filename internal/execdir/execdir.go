// Package execdir finds a temporary directory in which programs can start.
// Hardened machines mount theirs noexec, and a snapshot there would inherit that.
package execdir

import "os"

// Choose returns preferred, unless programs can start only in another temporary
// directory. It passes over those that avoid names.
func Choose(preferred string, avoid func(dir string) bool) string {
	if !Noexec(preferred) {
		return preferred
	}
	cache, _ := os.UserCacheDir()
	for _, dir := range []string{os.TempDir(), "/var/tmp", "/tmp", cache, "/dev/shm"} {
		if writable(dir) && !Noexec(dir) && !avoid(dir) {
			return dir
		}
	}
	return preferred
}
