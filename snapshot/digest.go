package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// Digest is the SHA-256 of a file's content or of a manifest.
type Digest [sha256.Size]byte

const digestPrefix = "sha256:"

// ParseDigest reads the form that [Digest.String] gives. The prefix is optional.
func ParseDigest(s string) (Digest, error) {
	sum, err := hex.DecodeString(trimDigest(s))
	if err != nil || len(sum) != sha256.Size {
		return Digest{}, errors.New(`a digest is "sha256:" and 64 hexadecimal digits`)
	}
	return Digest(sum), nil
}

// String returns "sha256:" and 64 hexadecimal digits.
func (d Digest) String() string { return digestPrefix + d.hex() }

// Short returns "sha256:" and enough digits for [Store.Resolve].
func (d Digest) Short() string { return digestPrefix + d.hex()[:shortDigits] }

const shortDigits = 12

func (d Digest) hex() string { return hex.EncodeToString(d[:]) }

func trimDigest(s string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), digestPrefix)
}
