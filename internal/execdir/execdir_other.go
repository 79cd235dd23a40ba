//go:build !linux

package execdir

// Noexec is false on this system, which runs no sandbox.
func Noexec(string) bool { return false }

func writable(string) bool { return false }
