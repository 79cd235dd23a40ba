package e2e

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/policy"
)

// actionOnlyInputs are the Action's inputs that are not settings.
var actionOnlyInputs = []string{"run", "api-key", "github-token", "app-id", "app-private-key", "binary", "redact", "publish-dir"}

type actionManifest struct {
	Inputs  map[string]struct{ Description, Default string }
	Outputs map[string]struct{ Description, Value string }
	Runs    struct {
		Steps []struct {
			ID, Run string
			Env     map[string]string
		}
	}
}

func readActionManifest(t *testing.T) actionManifest {
	t.Helper()
	var action actionManifest
	if err := yaml.Unmarshal([]byte(testkit.ReadFile(t, testkit.ModuleRoot(), "action.yml")), &action); err != nil {
		t.Fatal(err)
	}
	if n := len(action.Runs.Steps); n != 1 {
		t.Fatalf("action.yml has %d steps, want 1", n)
	}
	return action
}

func settingNames() []string {
	var names []string
	for _, s := range policy.Settings() {
		names = append(names, s.Name)
	}
	return names
}

// sameNames reports each name that only one of the lists has.
func sameNames(t *testing.T, where string, got, want []string) {
	t.Helper()
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("%s lacks %q", where, name)
		}
	}
	for _, name := range got {
		if !slices.Contains(want, name) {
			t.Errorf("%s has the unknown %q", where, name)
		}
	}
}

func TestEverySettingIsAnInput(t *testing.T) {
	action := readActionManifest(t)
	sameNames(t, "action.yml", slices.Collect(maps.Keys(action.Inputs)), slices.Concat(actionOnlyInputs, settingNames()))

	env := action.Runs.Steps[0].Env
	if len(env) != len(action.Inputs) {
		t.Errorf("the step sets %d variables for %d inputs", len(env), len(action.Inputs))
	}
	for name, input := range action.Inputs {
		variable := "INPUT_" + policy.Setting{Name: name}.EnvName()
		if want := "${{ inputs." + name + " }}"; env[variable] != want {
			t.Errorf("%s is %q, want %q", variable, env[variable], want)
		}
		if input.Default != "" && name != "github-token" {
			t.Errorf("the input %s has a default, which would override the policy file", name)
		}
		if input.Description == "" {
			t.Errorf("the input %s has no description", name)
		}
	}
}

func TestNoInputIsSplicedIntoTheScript(t *testing.T) {
	testkit.Lacks(t, readActionManifest(t).Runs.Steps[0].Run, "${{")
}

func TestEveryOutputComesFromTheStep(t *testing.T) {
	action := readActionManifest(t)
	testkit.Contains(t, action.Outputs["outputs"].Value, "toJSON(steps."+action.Runs.Steps[0].ID+".outputs)")
	delete(action.Outputs, "outputs")
	sameNames(t, "action.yml", slices.Collect(maps.Keys(action.Outputs)), []string{"outcome", "digest", "result-dir", "comment-url", "findings", "severity"})
	for name, output := range action.Outputs {
		if want := "${{ steps." + action.Runs.Steps[0].ID + ".outputs." + name + " }}"; output.Value != want {
			t.Errorf("the output %s is %q, want %q", name, output.Value, want)
		}
	}
}

func TestEverySettingIsAFlag(t *testing.T) {
	help := testkit.Call{Args: []string{"run", "--help"}}.Expect(t, 0).Stdout
	var flags []string
	for _, match := range regexp.MustCompile(`(?m)^ +(?:-\w, )?--([a-z-]+)`).FindAllStringSubmatch(help, -1) {
		flags = append(flags, match[1])
	}
	sameNames(t, "run --help", flags, append(settingNames(), "help"))
}

func TestTheReferenceHasARowForEveryInputAndOutput(t *testing.T) {
	action := readActionManifest(t)
	var firstCells strings.Builder
	for line := range strings.Lines(testkit.ReadFile(t, testkit.ModuleRoot(), "docs", "reference.md")) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			firstCells.WriteString(cells[1])
		}
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(action.Inputs)), maps.Keys(action.Outputs)) {
		if !strings.Contains(firstCells.String(), "`"+name+"`") {
			t.Errorf("docs/reference.md has no row for `%s`", name)
		}
	}
}

func TestTheHelpAndTheReferenceGroupEverySettingAlike(t *testing.T) {
	var names, order []string
	for _, group := range policy.Groups() {
		names, order = append(names, group.Names...), append(append(order, group.Title), group.Names...)
	}
	sameNames(t, "the groups", names, settingNames())
	_, reference, _ := strings.Cut(testkit.ReadFile(t, testkit.ModuleRoot(), "docs", "reference.md"), "\n## Settings")
	for pattern, text := range map[string]string{
		`(?m)^(?:([A-Z][a-z ]+):$|  (?:-\w, )?--([a-z-]+))`: testkit.Call{Args: []string{"run", "--help"}}.Expect(t, 0).Stdout,
		"(?m)^(?:### (.+)|\\| `([a-z-]+)`)":                 reference,
	} {
		var found []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1]+match[2])
		}
		testkit.Contains(t, strings.Join(found, "\n"), strings.Join(order, "\n"))
	}
}

// actionlint cannot check these, since it does not fetch the Action.
func TestExamplesUseOnlyInputsThatExist(t *testing.T) {
	action := readActionManifest(t)
	examples, _ := filepath.Glob(filepath.Join(testkit.ModuleRoot(), "examples", "workflows", "*.yml"))
	uses := 0
	for _, example := range examples {
		var workflow struct {
			Jobs map[string]struct {
				Steps []struct {
					Uses string
					With map[string]string
				}
			}
		}
		if err := yaml.Unmarshal([]byte(testkit.ReadFile(t, example)), &workflow); err != nil {
			t.Fatal(err)
		}
		for _, job := range workflow.Jobs {
			for _, step := range job.Steps {
				if !strings.Contains(step.Uses, "/fumehood@") {
					continue
				}
				uses++
				for name := range step.With {
					if _, ok := action.Inputs[name]; !ok {
						t.Errorf("%s sets the unknown input %q", example, name)
					}
				}
			}
		}
	}
	if uses == 0 {
		t.Error("no example uses the Action")
	}
}
