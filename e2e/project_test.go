package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// mayImport gives, for each package, those of ours that it may import. A
// package's own internal ones count as itself.
var mayImport = map[string]string{
	"snapshot": "", "runner": "", "redact": "", "scopes": "", "textfile": "", "agents": "review", "review": "", "inspect": "runner", "prove": "inspect review runner", "demo": "", "checkout": "textfile trust",
	"trust": "", "startup": "", "uses": "actions textfile yamlfile", "hosts": "", "units": "", "yamlfile": "textfile",
	"actions": "redact textfile", "audit": "redact textfile", "scan": "redact textfile", "policy": "review scopes textfile yamlfile units trust hosts",
	"broker": "scopes redact textfile hosts", "outbox": "inspect review redact scan textfile hosts", "forge": "actions scopes redact textfile", "publish": "review forge audit outbox redact", "tools": "inspect review runner textfile yamlfile units",
	"toolchain": "runner textfile trust", "execdir": "", "headstart": "runner",
	"doctor": "runner policy agents trust toolchain execdir actions textfile",
	"job":    "headstart uses toolchain execdir startup prove doctor inspect review snapshot runner redact scopes textfile trust agents checkout actions audit policy broker hosts outbox forge publish tools",
	"cli":    "headstart job policy snapshot redact textfile trust units checkout actions audit scan doctor demo",
	".":      "uses inspect outbox prove cli runner tools",

	"dev": "runner", // not in the binary
}

func walkProject(t *testing.T, visit func(name, content string)) {
	err := fs.WalkDir(os.DirFS(testkit.ModuleRoot()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == ".git" || name == "dist") {
			return fs.SkipDir
		} else if err == nil && entry.Type().IsRegular() {
			visit(name, testkit.ReadFile(t, testkit.ModuleRoot(), name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsRunOneWay(t *testing.T) {
	packageOf := func(dir string) string { return strings.Split(strings.TrimPrefix(dir, "internal/"), "/")[0] }
	walkProject(t, func(name, content string) {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		from := packageOf(path.Dir(name))
		for _, spec := range file.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/fumehood/fumehood/")
			if to := packageOf(dir); ours && to != from && !slices.Contains(strings.Fields(mayImport[from]), to) {
				t.Errorf("%s imports %s", name, dir)
			}
		}
	})
}

// One look-up of a method by its name, as in a template, makes the linker keep
// them all. That is a seventh more for each start to map, and for each guest to copy.
func TestUnusedMethodsAreNotLinked(t *testing.T) {
	program := testkit.ReadFile(t, testkit.Binary())
	const command = "cobra.(*Command)."
	if !strings.Contains(program, command+"ExecuteC") || strings.Contains(program, command+"DebugFlags") {
		t.Error("the binary has a method that nothing calls; go build -ldflags=-dumpdep marks the cause with ReflectMethod")
	}
}

func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	var tests strings.Builder
	docs := map[string]string{}
	walkProject(t, func(name, content string) {
		if strings.HasSuffix(name, "_test.go") {
			tests.WriteString(content)
		} else if strings.HasSuffix(name, ".md") && !strings.Contains(name, "testdata") {
			docs[name] = content
		}
	})
	for name, content := range docs {
		for _, test := range regexp.MustCompile("`((?:Test|Fuzz|Benchmark)[A-Z]\\w+)`").FindAllStringSubmatch(content, -1) {
			if !strings.Contains(tests.String(), "func "+test[1]+"(") {
				t.Errorf("%s names %s, which does not exist", name, test[1])
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^:)#]+)[^:)]*\)`).FindAllStringSubmatch(content, -1) {
			if _, err := os.Stat(path.Join(testkit.ModuleRoot(), path.Dir(name), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	}
}
