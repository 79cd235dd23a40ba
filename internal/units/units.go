// Package units reads sizes and durations as people write them. Its errors give
// the remedy, and leave the text out: it may be a secret in the wrong place.
package units

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Duration reads a time above zero, such as 90s, "1h 30m" or 7d.
func Duration(text string) (time.Duration, error) {
	text, scale := strings.ReplaceAll(strings.ToLower(text), " ", ""), time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsFunc(days, unicode.IsLetter) {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || d > math.MaxInt64/scale {
		return 0, errors.New("use a time above zero with its unit, such as 90s, 1h30m or 7d")
	}
	return d * scale, nil
}

// Size reads 512MB as decimal, and 512MiB or 512M as binary. A bare number is
// refused, since people mean megabytes by it as often as bytes.
func Size(text string) (int64, error) {
	text = strings.ToLower(text)
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if n *= bytesIn(text[len(digits):]); err != nil || !(n >= 1 && n < 1<<62) {
		return 0, errors.New("use a size above zero with its unit, such as 512MiB or 1.5GB")
	}
	return int64(n), nil
}

// bytesIn returns 0 for what is no unit.
func bytesIn(unit string) float64 {
	if unit == "b" {
		return 1
	}
	for i, prefix := range []string{"k", "m", "g", "t"} {
		switch unit {
		case prefix + "b":
			return math.Pow(1000, float64(i+1))
		case prefix, prefix + "i", prefix + "ib":
			return math.Pow(1024, float64(i+1))
		}
	}
	return 0
}
