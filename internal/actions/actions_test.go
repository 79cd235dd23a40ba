package actions

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

var redactor = redact.New()

func text(s string) redact.Text { return redactor.Sprintf("%s", s) }

var commands = []string{
	"::error::x\n", "  \t::add-mask::x\n", "\u00a0\u2003::SET-OUTPUT name=a::x\n", "progress\r::warning::x\n", "a\r\n::group::x\n",
	"mid-line ##[error]x\n", "###[error]x ##[warning]y\n", ":\u200b:error::x\n", "#\u00ad#\x01[error]x\n", "\ufeff::stop-commands::x",
}

func TestNoSplitLetsACommandThrough(t *testing.T) {
	for _, command := range commands {
		if len(testkit.WorkflowCommands(command)) == 0 {
			t.Errorf("control: %q is no command", command)
		}
		for i := range len(command) {
			if out := defuse(command[:i]) + defuse(command[i:]); len(testkit.WorkflowCommands(out)) > 0 {
				t.Errorf("%q, split at %d, gives the command %q", command, i, out)
			}
		}
	}
}

func FuzzDefuse(f *testing.F) {
	for _, command := range commands {
		f.Add(command[:1], command[1:], "\n")
	}
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if out := defuse(a) + defuse(b) + defuse(c); len(testkit.WorkflowCommands(out)) > 0 {
			t.Errorf("a command is left in %q", out)
		}
	})
}

func TestHarmlessLinesAreNotDefused(t *testing.T) {
	for _, line := range []string{"std::vector<int> v;\n", "## [1.2.0] - changes\n", "#[derive(Debug)]\n", ": :\n", "listening on [::1]:80\r\n", "\xff\x1b[0m done"} {
		if got := defuse(line); got != line {
			t.Errorf("defuse(%q) = %q", line, got)
		}
	}
}

func TestAMessageIsOneAnnotationOnALineOfItsOwn(t *testing.T) {
	var log strings.Builder
	l := NewLog(&log, &log, true)
	if err := l.Out(text("no line end")); err != nil {
		t.Fatal(err)
	}
	l.Say(Error, text("100%0A\n::warning::x\r\x1b[2J"))
	want := []string{`::error title=Fumehood::fumehood: 100%250A%0A:\:warning::x\r\x1b[2J`}
	if got := testkit.WorkflowCommands(log.String()); !reflect.DeepEqual(got, want) {
		t.Errorf("commands = %q, want %q", got, want)
	}
}

func TestAHurriedLogLeavesAStalledReader(t *testing.T) {
	reader, stalled := io.Pipe()
	defer reader.Close()
	l := NewLog(stalled, io.Discard, false)
	l.GiveUpOnStall()
	if err := l.Out(text("x")); !errors.Is(err, errStalled) {
		t.Errorf("Out = %v, want %v", err, errStalled)
	}
}

func TestOutputsSurviveAnyValue(t *testing.T) {
	name := filepath.Join(t.TempDir(), "output")
	t.Setenv(string(OutputFile), name)
	want := []Pair{{"a", "x\nforged=1\nEND\n"}, {"b", ""}}
	for _, pair := range want {
		if err := OutputFile.Set(text(pair.Name), text(pair.Value)); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := OutputFile.Parse(testkit.ReadFile(t, name)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read back %q, %v; want %q", got, err, want)
	}
	if OutputFile.Set(text("a\nb"), text("")) == nil {
		t.Error("a name with a line break was accepted")
	}
}

func TestParse(t *testing.T) {
	got, err := EnvFile.Parse("a=b<<c\n\nd<<e=f\none\ntwo\ne=f\n")
	if want := []Pair{{"a", "b<<c"}, {"d", "one\ntwo"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Parse = %q, %v; want %q", got, err, want)
	}
	for _, bad := range []string{"word\n", "=x\n", "a<<END\nx\n", "a<<\n\n"} {
		if _, err := EnvFile.Parse(bad); err == nil {
			t.Errorf("Parse(%q) gave no error", bad)
		}
	}
}

func TestSummaryStaysWithinTheRunnersLimit(t *testing.T) {
	name := filepath.Join(t.TempDir(), "summary")
	t.Setenv(string(SummaryFile), name)
	for range 3 {
		if err := AddSummary(text(strings.Repeat("é ", MaxFileSize/4))); err != nil {
			t.Fatal(err)
		}
	}
	if info, err := os.Stat(name); err != nil || info.Size() > MaxFileSize {
		t.Errorf("summary: %v, %v", info, err)
	}
	testkit.Contains(t, testkit.ReadFile(t, name), "Cut here")
}

func TestServerAddressesFollowTheAPI(t *testing.T) {
	t.Setenv("GITHUB_SERVER_URL", "")
	t.Setenv("GITHUB_GRAPHQL_URL", "")
	for api, want := range map[string][2]string{
		"":                         {"https://github.com", "https://api.github.com/graphql"},
		"https://git.test/api/v3/": {"https://git.test", "https://git.test/api/graphql"},
		"https://api.acme.ghe.com": {"https://acme.ghe.com", "https://api.acme.ghe.com/graphql"},
	} {
		t.Setenv("GITHUB_API_URL", api)
		if c := ReadContext(); [2]string{c.ServerURL, c.GraphQLURL} != want {
			t.Errorf("%q gives %q and %q, want %q", api, c.ServerURL, c.GraphQLURL, want)
		}
	}
}
