package units_test

import (
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/units"
)

// In both tables, zero stands for an error.

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1H 30m": 90 * time.Minute, "7d": 168 * time.Hour, "0.5D": 12 * time.Hour,
		"30": 0, "0s": 0, "-1m": 0, "d": 0, "1h1d": 0, "999999d": 0,
	} {
		if got, err := units.Duration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("Duration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]int64{
		"512MiB": 512 << 20, "512m": 512 << 20, "2Gi": 2 << 30, "1.5 GB": 1.5e9, "1kb": 1000, "7B": 7,
		"512": 0, "0MB": 0, "-1GB": 0, "NaN": 0, "1PB": 0, "9999999TiB": 0, "1,5GB": 0,
	} {
		if got, err := units.Size(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("Size(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}
