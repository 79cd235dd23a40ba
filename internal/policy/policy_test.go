package policy

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/scopes"
)

// resolve reads flags written as "name=value", a policy file and a ceiling.
func resolve(flags []string, file, ceiling string) (*Policy, error) {
	values := map[string][]string{"dir": {"/checkout"}}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		values[name] = append(values[name], value)
	}
	given, err := FromFlags(values)
	if err != nil {
		return nil, err
	}
	fromFile, err := ParseFile("policy.yml", []byte(file))
	if err != nil {
		return nil, err
	}
	limits, err := parseCeiling("/etc/ceiling.yml", []byte(ceiling))
	if err != nil {
		return nil, err
	}
	return Resolve(given, fromFile, limits)
}

func mustResolve(t *testing.T, flags []string, file, ceiling string) *Policy {
	t.Helper()
	p, err := resolve(flags, file, ceiling)
	if err != nil {
		t.Fatal(err)
	}
	p.asked, p.ceiling = nil, nil
	return p
}

func equal[T any](t *testing.T, name string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", name, got, want)
	}
}

func TestDefaults(t *testing.T) {
	equal(t, "policy", mustResolve(t, nil, "", ""), &Policy{
		Dir: "/checkout", Outsiders: "label", Isolation: "auto", VMAccel: "kvm", Workspace: "read-only", OnSecret: "auto", OnAlert: "warn", OnFailure: "withhold",
		Scopes:  scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Read},
		Timeout: 30 * time.Minute, MaxProcs: 2048, MaxDisk: 10 << 30, MaxOutput: 2 << 30, MaxRequests: 1000, Publish: "review",
	})
}

const cleanFile = `version: 1
agent: claude
timeout: 10m
max-memory: 1.5GiB
allow-host: [example.com, "*.example.org:8443"]
scope: [issues:read]
env: [MODE=fast, LANG]
rules: [ci/rules.toml]
approver: /opt/ask --to "the team"
`

func TestFileAsPeopleSaveIt(t *testing.T) {
	want := mustResolve(t, nil, cleanFile, "")
	equal(t, "memory", want.MaxMemory, 3<<29)
	equal(t, "rules", want.Rules, []string{"/checkout/ci/rules.toml"})
	equal(t, "approver", want.Approver, []string{"/opt/ask", "--to", "the team"})
	equal(t, "env", want.Env, []Variable{{"MODE", "fast", true}, {Name: "LANG"}})

	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(cleanFile)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, file := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(cleanFile, "\n", "\r\n"),
		"UTF-16":       wide,
		"blank lines":  "\n# ours\n---\n" + strings.ReplaceAll(cleanFile, "\n", "  \n\n"),
		"other spellings": `Agent: Claude
TIMEOUT: 10M
max_memory: 1.5 gib
allow-host: |
  # the docs
  - example.com
  *.example.org:8443
scope:
  issues: read
env:
  - MODE: fast
  - LANG
rules: ./ci/rules.toml
approver: "/opt/ask --to 'the team'"
`,
	} {
		equal(t, name, mustResolve(t, nil, file, ""), want)
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	p := mustResolve(t, []string{"timeout=1s", "timeout=2s", "allow-host=a.test, b.test", "scope=none", "prompt=Look."}, cleanFile+"prompt-file: p.md\n", "")
	equal(t, "timeout", p.Timeout, 2*time.Second)
	equal(t, "hosts", p.AllowHosts, []string{"a.test", "b.test"})
	equal(t, "scopes", len(p.Scopes), 0)
	equal(t, "prompt", p.Prompt+p.PromptFile, "Look.")
}

func TestInputs(t *testing.T) {
	env := map[string]string{"INPUT_DENY_EXEC": "git push *\r\n\r\ncurl\n", "INPUT_TIMEOUT": " ", "INPUT_AGENT": "codex\n", "INPUT_PROMPT": "# One\n- two\n"}
	given, err := FromEnv(InputPrefix, func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	p, err := Resolve(given, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "deny-exec", p.DenyExec, [][]string{{"git", "push", "*"}, {"curl"}})
	equal(t, "timeout", p.Timeout, 30*time.Minute)
	equal(t, "prompt", p.Prompt, env["INPUT_PROMPT"])
}

func TestMistakesNameTheirLineAndShowNoValue(t *testing.T) {
	secret := testkit.Secret()
	for file, want := range map[string]string{
		"\nalow-host: x":                       `policy.yml:2: "alow-host" is not a setting; did you mean allow-host?`,
		secret + ": x":                         "policy.yml:1: this key is not a setting",
		"timeout: 1m\nTimeout: 2m":             "policy.yml:2: timeout is already set at policy.yml:1",
		"timeout: 30":                          "timeout (policy.yml:1): use a time above zero with its unit",
		"timeout:":                             "timeout has no value",
		"timeout: [1m]":                        "takes one value",
		"max-disk: 3 bananas":                  "use a size",
		"max-disk: NaN":                        "use a size",
		"\ntimeout:\u00a01m\npr: 1":            "line 2 has a no-break space",
		"# a\u00a0b\npr: 1\nenv: [A":           "policy.yml:3: not valid YAML",
		"max-memory: 512":                      "with its unit",
		"deny-exec: ['git \"push']":            "every quote closed",
		"deny-exec: ['gi? push']":              "only arguments take globs",
		"max-procs: 1,000":                     "in digits alone",
		"allow-host:\n- *.example.com":         "put it in quotes",
		"scope: [issues:write]":                "write",
		"secret-env: [" + secret + "-]":        "not its value",
		"env: [\"A=" + secret + "\nx: [":       "not valid YAML",
		"credential: [K=https://u:p@api.test]": "use NAME=URL",
		"scratch: [../out]":                    "beneath the checkout",
		"writable: [a]":                        "set workspace to overlay",
		"allow-exec: []":                       "let nothing start",
		"model: large":                         "set agent",
		"version: 2":                           "upgrade Fumehood",
		"a\x00b\x00\x00":                       "not UTF-8",
		"- timeout":                            "name: value",
		"pr: 1\n---\npr: 2":                    "one YAML document",
		strings.Repeat("#", MaxFileSize+1):     "larger than the 64 KiB",
	} {
		_, err := resolve(nil, file, "")
		if err == nil {
			t.Errorf("%.40q: no error, want %q", file, want)
			continue
		}
		testkit.Contains(t, err.Error(), want)
		testkit.Lacks(t, err.Error(), secret)
	}
}

const ceilingFile = `allow-host: ["*.example.com", "db.test:5432"]
scope: [contents:read]
read: [/opt/tools]
env: [MODE]
include: [dist/**]
timeout: 10m
max-tokens: 5000
workspace: read-only
on-secret: block
publish: comment
isolation: auto
allow-exec: [git, sh]
deny-exec: [git push *]
ask-exec: [make]
tools: tools.yml
store: /var/store
`

func TestCeilingLowersDefaultsAndAddsRestrictions(t *testing.T) {
	p := mustResolve(t, []string{"deny-exec=curl"}, "", ceilingFile)
	equal(t, "scopes", p.Scopes, scopes.Set{scopes.Contents: scopes.Read})
	equal(t, "granted lists", len(p.AllowHosts)+len(p.Read)+len(p.Env)+len(p.Include), 0)
	equal(t, "limits", []int64{int64(p.Timeout), p.MaxTokens}, []int64{int64(10 * time.Minute), 5000})
	equal(t, "choices", []string{p.OnSecret, p.Publish, p.Tools, p.Store}, []string{"block", "comment", "/etc/tools.yml", "/var/store"})
	equal(t, "exec rules", [][][]string{p.AllowExec, p.DenyExec, p.AskExec}, [][][]string{{{"git"}, {"sh"}}, {{"git", "push", "*"}, {"curl"}}, {{"make"}}})
}

func TestCeiling(t *testing.T) {
	for _, flag := range []string{
		"allow-host=A.example.com", "allow-host=*.a.example.com:443", "allow-host=db.test:5432", "scope=none", "read=/opt/tools/bin",
		"env=MODE=x", "include=dist/*.js", "include=dist/a", "timeout=10m", "publish=none", "isolation=sudo", "allow-exec=git log *", "ask-exec=git fetch",
	} {
		if _, err := resolve([]string{flag}, "", ceilingFile); err != nil {
			t.Errorf("%s: %v", flag, err)
		}
	}
	for _, flag := range []string{
		"allow-host=example.com", "allow-host=badexample.com", "allow-host=a.example.com:22", "allow-host=db.test", "unsafe-allow-host=a.example.com",
		"scope=issues:read", "read=/opt/tools2", "read=/opt/tools/../keys", "env=OTHER", "include=**", "include=dist/../.env", "timeout=11m", "max-tokens=5001",
		"workspace=overlay", "on-secret=auto", "publish=review", "isolation=landlock", "allow-exec=curl", "ask-exec=curl", "approver=true", "tools=/mine.yml",
	} {
		name, _, _ := strings.Cut(flag, "=")
		if _, err := resolve([]string{flag}, "", ""); err != nil {
			t.Errorf("%s without a ceiling: %v", flag, err)
		}
		if _, err := resolve([]string{flag}, "", ceilingFile); err == nil {
			t.Errorf("%s passed the ceiling", flag)
		} else {
			testkit.Contains(t, err.Error(), name+" (flag --"+name+")", "ceiling (/etc/ceiling.yml:")
		}
	}
}

func TestCeilingHoldsAnAgentsProvider(t *testing.T) {
	p, err := resolve([]string{"agent=codex"}, "", "provider: [anthropic]")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.ProvidersWith("openai"); err == nil {
		t.Error("openai passed a ceiling that names anthropic alone")
	}
	if providers, err := p.ProvidersWith("anthropic"); err != nil || len(providers) != 1 {
		t.Errorf("anthropic: providers %q, error %v", providers, err)
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(cleanFile, ceilingFile)
	f.Fuzz(func(t *testing.T, file, ceiling string) {
		if p, err := resolve(nil, file, ceiling); err == nil && p.Timeout <= 0 {
			t.Errorf("a policy without a time limit: %+v", p)
		}
	})
}

func TestALinkBeneathAGrantedDirectoryGrantsNothingMore(t *testing.T) {
	granted := t.TempDir()
	testkit.Symlink(t, t.TempDir(), granted+"/link")
	for name, allowed := range map[string]bool{"plain/absent": true, "link": false, "link/absent": false} {
		if _, err := resolve([]string{"export-path=" + granted + "/" + name}, "", "export-path: ["+granted+"]"); (err == nil) != allowed {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheCeilingBoundsPathsArgumentsAndSwitches(t *testing.T) {
	const ceiling = "scratch: [build]\nagent-arg: [--fast]\nallow-listen: false\nallow-exec: [\"git 'a b'\"]"
	for flag, allowed := range map[string]bool{
		"scratch=./build/out": true, "scratch=builder": false, "agent-arg=--fast": true, "agent-arg=--faster": false,
		"allow-listen=False": true, "allow-listen=true": false, `allow-exec=git "a b"`: true, "allow-exec=git a b": false,
	} {
		if _, err := resolve([]string{"agent=codex", flag}, "", ceiling); (err == nil) != allowed {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestACeilingCanDemandAVirtualMachine(t *testing.T) {
	const demands = "isolation: vm"
	for _, flags := range [][]string{nil, {"isolation=auto"}, {"isolation=vm"}} {
		if p := mustResolve(t, flags, "", demands); p.Isolation != "vm" || p.VMAccel != "kvm" {
			t.Errorf("%v: %s under %s", flags, p.Isolation, p.VMAccel)
		}
	}
	for _, flag := range []string{"isolation=namespaces", "vm-accel=tcg", "vm-kernel=/tmp/vmlinuz"} {
		mustResolve(t, []string{flag}, "", "")
		if _, err := resolve([]string{flag}, "", demands); err == nil {
			t.Errorf("%s was allowed", flag)
		}
	}
	if p := mustResolve(t, []string{"vm-accel=tcg"}, "", demands+"\nvm-accel: tcg\nvm-kernel: /srv/vmlinuz"); p.VMKernel != "/srv/vmlinuz" {
		t.Errorf("the kernel is %q", p.VMKernel)
	}
}
