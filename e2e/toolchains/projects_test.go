//go:build toolchains

package toolchains

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// builds installs with setup and one more setting, and returns the output of the tests.
func (p *project) builds(from registry, install, test string) string {
	p.t.Helper()
	result := p.inside(test, "--setup", install, "--setup-host", from.host)
	testkit.Lacks(p.t, result.Stderr, "the set-up failed")
	if changed := testkit.Git(p.t, p.dir, "status", "--porcelain", "--ignored"); changed != "" {
		p.t.Errorf("the checkout has changed:\n%s", changed)
	}
	return result.Stdout
}

func TestAGoProject(t *testing.T) {
	from := goRegistry(t)
	p := newProject(t, map[string]string{
		"go.mod":      "module app\n\ngo 1.21\n\nrequire example.test/greet v1.0.0\n",
		"app.go":      "package app\n\nimport \"example.test/greet\"\n\nvar Line = greet.Word + \" world\"\n",
		"app_test.go": "package app\n\nimport \"testing\"\n\nfunc TestLine(t *testing.T) { t.Log(Line) }\n",
	})
	testkit.Contains(t, p.builds(from, "export GOPROXY="+from.url+" GOSUMDB=off; go mod download example.test/greet", "go test -v -vet=off ./..."), "hello world", "PASS")
}

func nodeProject(t *testing.T, from registry) *project {
	return newProject(t, map[string]string{
		".npmrc":       "registry=" + from.url + "\naudit=false\nfund=false\nupdate-notifier=false\n",
		"package.json": `{"name": "app", "dependencies": {"greet": "1.0.0"}, "scripts": {"build": "greet >built", "test": "node --test && cat built"}}`,
		"app.test.js":  "require('node:test')('greets', () => require('node:assert').equal(require('greet'), 'hello'))\n",
	})
}

func TestANodeProject(t *testing.T) {
	for _, manager := range []string{"npm", "pnpm"} {
		t.Run(manager, func(t *testing.T) {
			from := npmRegistry(t)
			testkit.Contains(t, nodeProject(t, from).builds(from, manager+" install", manager+" run build; "+manager+" test"), "pass 1", "hello from a program")
		})
	}
}

// editable is a build backend that can do nothing but an editable install.
const editable = `
import os, zipfile
def build_editable(directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    name = "app-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(directory, name), "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src"))
        wheel.writestr("app-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: app\nVersion: 1.0\nRequires-Dist: greet\n")
        wheel.writestr("app-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("app-1.0.dist-info/RECORD", "")
    return name
`

func pythonProject(t *testing.T) *project {
	return newProject(t, map[string]string{
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n", "backend.py": editable,
		"src/app.py":  "import greet\nLINE = greet.WORD + ' world'\n",
		"test_app.py": "import app\ndef test_line() -> None: assert app.LINE == 'hello world'\n",
	})
}

func TestAPythonProject(t *testing.T) {
	from := pythonRegistry(t)
	install := "python3 -m venv .venv; .venv/bin/pip install -q --no-compile --disable-pip-version-check -i " + from.url + " pytest -e ."
	testkit.Contains(t, pythonProject(t).builds(from, install, ". .venv/bin/activate; pytest"), "1 passed")
}

func TestARustProject(t *testing.T) {
	from := cargoRegistry(t)
	p := newProject(t, map[string]string{
		".cargo/config.toml": "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+" + from.url + "/'\n",
		"Cargo.toml":         "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ngreet = '1'\n",
		"src/lib.rs":         "#[test]\nfn greets() { assert_eq!(greet::WORD, \"hello\") }\n",
	})
	testkit.Contains(t, p.builds(from, "cargo fetch", "cargo test --lib"), "1 passed")
}

// newest returns the version of the distribution's own build of an artifact.
func newest(t *testing.T, artifact string) string {
	jars, _ := filepath.Glob("/usr/share/maven-repo/org/apache/maven/plugins/" + artifact + "/*/*.jar")
	for _, jar := range jars {
		if version := filepath.Base(filepath.Dir(jar)); strings.Contains(testkit.ReadFile(t, strings.TrimSuffix(jar, "jar")+"pom"), "<dependencies>") {
			return version
		}
	}
	t.Fatalf("%s is not installed", artifact)
	return ""
}

func TestAMavenProject(t *testing.T) {
	from := mavenRegistry(t)
	plugin := func(name, more string) string {
		return fmt.Sprintf("<plugin><artifactId>%s</artifactId><version>%s</version>%s</plugin>", name, newest(t, name), more)
	}
	provider := "<dependencies><dependency><groupId>org.apache.maven.surefire</groupId><artifactId>surefire-junit4</artifactId><version>" +
		newest(t, "maven-surefire-plugin") + "</version></dependency></dependencies>"
	p := newProject(t, map[string]string{
		".mvn/jvm.config": "-XX:TieredStopAtLevel=1\n", ".mvn/maven.config": "-B\n-s\nsettings.xml\n",
		"settings.xml": "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>" + from.url + "</url></mirror></mirrors></settings>",
		"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId><artifactId>app</artifactId><version>1</version>
			<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency></dependencies>
			<build><plugins>` + plugin("maven-resources-plugin", "") + plugin("maven-compiler-plugin", "") + plugin("maven-surefire-plugin", provider) + `</plugins></build></project>`,
		"src/main/java/App.java":     `class App { static String word() { return "hello"; } }`,
		"src/test/java/AppTest.java": `public class AppTest { @org.junit.Test public void greets() { org.junit.Assert.assertEquals("hello", App.word()); } }`,
	})
	// Surefire fetches some of its parts only when it has a test to run.
	testkit.Contains(t, p.builds(from, "mvn -q test; rm -r target", "mvn -o test"), "Compiling 1 source", "Tests run: 1, Failures: 0", "BUILD SUCCESS")
}
