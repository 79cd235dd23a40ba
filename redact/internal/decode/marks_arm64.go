//go:build !purego

package decode

func hasVectors() bool { return true }
