package session

import "testing"

func TestAScriptExpandsAVariableByItsWholeName(t *testing.T) {
	for script, want := range map[string]bool{
		"echo $MODE": true, `"${MODE:-x}"`: true, "$MODE/bin": true, "$MODES $MODE.": true,
		"MODE=1": false, "$MODES": false, "${MODE_2}": false, "$MODE2": false, "$mode": false,
	} {
		if got := expands(script, "MODE"); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}

func TestWhichVariablesAreTheHostsOwn(t *testing.T) {
	for name, want := range map[string]bool{
		"HOME": true, "https_proxy": true, "SSH_AUTH_SOCK": true, "ACTIONS_RUNTIME_URL": true, "GITHUB_EVENT_PATH": true, "GITHUB_ENV": true,
		"JAVA_HOME": false, "NODE_PATH": false, "GITHUB_SHA": false,
	} {
		if got := matchesAny(hostsOwn, name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
