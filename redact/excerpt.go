package redact

import (
	"bytes"
	"encoding/base64"
	"math"
	"net/url"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

// An excerpt is a run of a known secret's bytes, such as a program leaves when
// it cuts a value short or wraps it.
const (
	minExcerpt = 16

	// Every excerpt holds one of the grams that start at each stride.
	gram   = 8
	stride = minExcerpt - gram + 1

	// minExcerptBits is how much of an excerpt must be hard to guess. With less,
	// whoever can have text masked could find a secret by trying.
	minExcerptBits = 47
)

// An original is a known secret whose excerpts are looked for.
type original struct {
	text string
	// shared is set if the value may have runs in common with what is public, as
	// a private key has with its certificate. Its excerpts are masked, but stop nothing.
	shared bool
	// bits[i] is how hard it is to guess text[:i].
	bits func() []float64
}

func newOriginal(text string, shared bool) *original {
	return &original{text, shared, sync.OnceValue(func() []float64 { return guessingBits(text) })}
}

// grams returns where the grams start. The last is for an end that a line break has cut off.
func (o *original) grams() (offsets []int) {
	for at := 0; at+gram < len(o.text); at += stride {
		offsets = append(offsets, at)
	}
	return append(offsets, len(o.text)-gram)
}

// excerptAt returns the excerpt around pos, where text may have the gram at offset.
func (o *original) excerptAt(text []byte, pos, offset int) (start, end int, ok bool) {
	from, to, shift := offset, offset, pos-offset
	for from > 0 && from+shift > 0 && text[from+shift-1] == o.text[from-1] {
		if from--; offset-from >= stride {
			return 0, 0, false // an earlier gram has found it
		}
	}
	for to < len(o.text) && to+shift < len(text) && text[to+shift] == o.text[to] {
		to++
	}
	start, end = from+shift, to+shift
	if to-offset < gram {
		return 0, 0, false
	}
	isHead := from == 0 && (end == len(text) || text[end] == '\n' || text[end] == '\r')
	isTail := to == len(o.text) && (start == 0 || text[start-1] <= ' ')
	return start, end, (to-from >= minExcerpt || isHead || isTail) && o.bits()[to]-o.bits()[from] >= minExcerptBits
}

// guessingBits counts nothing for a public start and for ordinary text, and for
// each other byte what one of its alphabet is worth.
func guessingBits(secret string) []float64 {
	text, public := []byte(secret), publicStart(secret)
	free := make([]bool, len(text))
	for i := range public {
		free[i] = true
	}
	for at := public; at+minExcerpt <= len(text); at++ {
		if isOrdinary(text[at : at+minExcerpt]) {
			for i := range minExcerpt {
				free[at+i] = true
			}
		}
	}
	bits, each := make([]float64, len(text)+1), math.Log2(float64(rules.Alphabet(text[public:])))
	for i := range text {
		if bits[i+1] = bits[i]; !free[i] {
			bits[i+1] += each
		}
	}
	return bits
}

// isOrdinary reports whether a stretch is words, a pattern such as 0000 or abcd,
// or the base64 of words.
func isOrdinary(stretch []byte) bool {
	const clearlyWords = -7
	steps := 0
	for i := 1; i < len(stretch); i++ {
		if stretch[i]-stretch[i-1] <= 1 {
			steps++
		}
	}
	if 4*steps >= 3*len(stretch) || rules.Randomness(stretch) < clearlyWords {
		return true
	}
	decoded, err := base64.RawStdEncoding.AppendDecode(nil, stretch)
	return err == nil && isText(decoded) && (rules.Randomness(decoded) < 0 || bytes.Contains(decoded, []byte("---")))
}

func isText(data []byte) bool {
	return !bytes.ContainsFunc(data, func(r rune) bool { return r > '~' || (r < ' ' && r != '\n' && r != '\r' && r != '\t') })
}

// publicStart returns how much of a secret's start others have too, or can know.
func publicStart(secret string) int {
	const keyHeader = 44 // digits of base64 that say what kind of key follows
	switch claims := strings.LastIndexByte(secret, '.'); {
	case strings.Contains(secret, ".eyJ") && claims > strings.Index(secret, ".eyJ"): // all of a JWT but its signature
		return claims + 1
	case len(secret) >= 64 && (strings.HasPrefix(secret, "MII") || strings.HasPrefix(secret, "MIG") || strings.HasPrefix(secret, "b3BlbnNzaC1")):
		return keyHeader
	}
	// After a maker's mark come fields such as "api03-", "live_" or the number of an account.
	length, separators := rules.PublicPrefix(secret), "-_"
	if u, err := url.Parse(secret); err == nil && u.Host != "" && u.User == nil {
		length, separators = min(len(u.Scheme)+len("://")+len(u.Host), len(secret)), "-_/?="
	}
	for {
		field := strings.IndexAny(secret[length:], separators)
		if field < 0 || !isLabel(secret[length:length+field], length > 0) {
			return length
		}
		length += field + 1
	}
}

func isLabel(field string, afterMark bool) bool {
	letters := strings.TrimRight(field, "0123456789")
	if letters == "" {
		return afterMark
	}
	return len(field)-len(letters) <= 2 && strings.Trim(letters, "abcdefghijklmnopqrstuvwxyz") == "" && (len(letters) <= 3 || rules.Randomness([]byte(letters)) < 0)
}

// isComposite reports whether a value is a key in PEM or a whole file, plain or in base64.
func isComposite(value string) bool {
	if strings.Contains(value, "\n") || strings.Contains(value, "-----") {
		return true
	}
	decoded, err := base64.StdEncoding.DecodeString(value)
	return err == nil && len(decoded) > 128 && isText(decoded)
}
