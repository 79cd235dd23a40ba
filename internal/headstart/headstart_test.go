//go:build linux

package headstart

import (
	"strings"
	"testing"

	"github.com/fumehood/fumehood/runner"
)

func TestOnlyARunOfTheDefaultTierIsGuessed(t *testing.T) {
	for line, want := range map[string]bool{
		"fumehood run -- true": true, "fumehood shell step.sh": true, "fumehood": false, "fumehood redact": false, "fumehood help run": false,
		"fumehood run --isolation vm -- true": false, "fumehood run --isolation=landlock -- true": false,
	} {
		if likely(strings.Fields(line), "") != want {
			t.Errorf("%s: a guess is made: %v", line, !want)
		}
	}
	if likely([]string{"fumehood", "shell", "step.sh"}, "landlock") {
		t.Error("a guess is made although the variable names a tier")
	}
}

func TestTheGuessServesOnceAndOnlyItsTier(t *testing.T) {
	for tier, serves := range map[runner.Isolation]bool{runner.Auto: true, runner.Namespaces: true, runner.Sudo: false, runner.VM: false} {
		guessed := runner.NewSpare(runner.Auto)
		guess.Store(guessed)
		spare := Spare(tier)
		if err := spare.Close(); err != nil || (spare == guessed) != serves || guess.Load() != nil {
			t.Errorf("%s: the guess served: %v, was kept: %v, error: %v", tier, spare == guessed, guess.Load() != nil, err)
		}
	}
}
