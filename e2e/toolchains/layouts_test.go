//go:build toolchains

package toolchains

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// A layout imitates what an installer leaves in HOME, with scripts for its
// programs. In its texts, ~ stands for that HOME.
type layout struct {
	files, links map[string]string
	settings     []string // which would hold a token
	path, env    []string
	run          string // prints "found" if the program has found its files
}

// reads is a program that needs a file, named from its own real directory.
func reads(name string) string {
	return "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/" + name + "\"\n"
}

const (
	found = "found\n"

	voltaShim = "#!/bin/sh\ncd \"${VOLTA_HOME:-$HOME/.volta}/tools\" && exec \"$PWD/image/node/$(cat user/platform.json)/bin/node\"\n"
	asdfExec  = `#!/bin/sh
dir=$PWD
while [ -n "$dir" ] && [ ! -e "$dir/.tool-versions" ]; do dir=${dir%/*}; done
read -r tool version <<END
$(cat "$dir/.tool-versions" "$HOME/.tool-versions" 2>/dev/null)
END
exec "${ASDF_DATA_DIR:-$HOME/.asdf}/installs/$tool/$version/bin/$2"
`
)

var layouts = map[string]layout{
	"nvm": {
		files:    map[string]string{".nvm/versions/node/v20/lib/node_modules/npm/bin/npm-cli.js": reads("../index.js"), ".nvm/versions/node/v20/lib/node_modules/npm/index.js": found},
		links:    map[string]string{".nvm/versions/node/v20/bin/npm": "../lib/node_modules/npm/bin/npm-cli.js"},
		settings: []string{".npmrc", ".nvm/versions/node/v20/etc/npmrc", ".nvm/versions/node/v20/lib/node_modules/npm/npmrc"},
		path:     []string{".nvm/versions/node/v20/bin"}, run: "npm",
	},
	"fnm": {
		files:    map[string]string{".fnm/node-versions/v20/installation/bin/node": reads("../lib/data"), ".fnm/node-versions/v20/installation/lib/data": found},
		links:    map[string]string{".local/state/fnm_multishells/1_2": "~/.fnm/aliases/default", ".fnm/aliases/default": "~/.fnm/node-versions/v20/installation"},
		settings: []string{".fnm/node-versions/v20/installation/etc/npmrc"},
		path:     []string{".local/state/fnm_multishells/1_2/bin"}, run: "node",
	},
	"volta": {
		files:    map[string]string{".volta/bin/volta-shim": voltaShim, ".volta/tools/user/platform.json": "20", ".volta/tools/image/node/20/bin/node": prints("found")},
		links:    map[string]string{".volta/bin/node": "~/.volta/bin/volta-shim"},
		settings: []string{".volta/hooks.json", ".volta/tools/image/node/20/etc/npmrc"},
		path:     []string{".volta/bin"}, run: "node",
	},
	"asdf": {
		files: map[string]string{
			".asdf/bin/asdf": asdfExec, ".asdf/shims/node": "#!/bin/sh\nexec asdf exec node\n", ".tool-versions": "nodejs 20\n",
			".asdf/installs/nodejs/20/bin/node": prints("found"), ".asdf/plugins/nodejs/bin/list-all": prints("20"),
		},
		settings: []string{".asdfrc", ".asdf/installs/nodejs/20/etc/npmrc", ".asdf/plugins/nodejs/.git/config"},
		path:     []string{".asdf/shims", ".asdf/bin"}, run: "node",
	},
	"sdkman": {
		files: map[string]string{
			".sdkman/candidates/java/21/bin/java": reads("../release"), ".sdkman/candidates/java/21/release": found,
			".sdkman/candidates/maven/3/bin/mvn": "#!/bin/sh\ntest -e \"${0%/*}/../boot/a.jar\" && exec \"$JAVA_HOME/bin/java\"\n", ".sdkman/candidates/maven/3/boot/a.jar": "",
		},
		links:    map[string]string{".sdkman/candidates/java/current": "21", ".sdkman/candidates/maven/current": "~/.sdkman/candidates/maven/3"},
		settings: []string{".sdkman/etc/config", ".sdkman/candidates/maven/3/conf/settings.xml", ".m2/settings.xml"},
		path:     []string{".sdkman/candidates/maven/current/bin"}, env: []string{"JAVA_HOME=~/.sdkman/candidates/java/current"}, run: "mvn",
	},
	"conda": {
		files: map[string]string{
			"conda/condabin/conda": "#!~/conda/bin/python\n", "conda/bin/python": reads("../lib/conda"), "conda/lib/conda": "base\n",
			"conda/envs/app/bin/python3.12": reads("../lib/os.py"), "conda/envs/app/lib/os.py": found,
		},
		links:    map[string]string{"conda/envs/app/bin/python3": "python3.12"},
		settings: []string{".condarc", "conda/.condarc", "conda/pkgs/urls.txt", "conda/envs/app/conda-meta/history", "conda/envs/app/etc/conda/activate.d/vars.sh"},
		path:     []string{"conda/envs/app/bin", "conda/condabin"}, env: []string{"CONDA_PREFIX=~/conda/envs/app"}, run: "conda; python3; echo $CONDA_PREFIX",
	},
	"pipx": {
		files: map[string]string{
			".local/share/pipx/venvs/poetry/bin/poetry": reads("../lib/poetry.py"), ".local/share/pipx/venvs/poetry/lib/poetry.py": found, ".local/share/pipx/venvs/poetry/pyvenv.cfg": "",
		},
		links:    map[string]string{".local/bin/poetry": "~/.local/share/pipx/venvs/poetry/bin/poetry"},
		settings: []string{".local/share/pipx/venvs/poetry/pip.conf", ".local/share/keyrings/login", ".config/pypoetry/auth.toml"},
		path:     []string{".local/bin"}, run: "poetry",
	},
	"bun": {
		files:    map[string]string{".bun/install/global/node_modules/tsc/cli.js": reads("../dependency/index.js"), ".bun/install/global/node_modules/dependency/index.js": found},
		links:    map[string]string{".bun/bin/tsc": "../install/global/node_modules/tsc/cli.js"},
		settings: []string{".bunfig.toml", ".bun/install/global/bunfig.toml"},
		path:     []string{".bun/bin"}, run: "tsc",
	},
	"gems": {
		files:    map[string]string{".gem/ruby/3/bin/rake": "#!/bin/sh\ncat \"${GEM_PATH%%:*}/gems/rake\"\n", ".gem/ruby/3/gems/rake": found, ".gem/ruby/3/specifications/rake": ""},
		settings: []string{".gem/credentials", ".gemrc"},
		path:     []string{".gem/ruby/3/bin"}, env: []string{"GEM_PATH=~/.gem/ruby/3"}, run: "rake",
	},
}

func (p *project) install(l layout, secret string) {
	atHome := strings.NewReplacer("~", p.home).Replace
	for name, text := range l.files {
		testkit.WriteFiles(p.t, p.home, map[string]string{name: atHome(text)})
	}
	for _, name := range l.settings {
		testkit.WriteFiles(p.t, p.home, map[string]string{name: secret})
	}
	for name, target := range l.links {
		if err := os.MkdirAll(filepath.Dir(p.home+"/"+name), 0o755); err != nil {
			p.t.Fatal(err)
		}
		testkit.Symlink(p.t, atHome(target), p.home+"/"+name)
	}
	var dirs []string
	for _, dir := range l.path {
		dirs = append(dirs, p.home+"/"+dir)
	}
	p.onPath(dirs...)
	for _, variable := range l.env {
		p.env = append(p.env, atHome(variable))
	}
}

func TestTheLayoutsOfOtherInstallers(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			p, secret := newProject(t, map[string]string{"a": ""}), testkit.Secret()
			p.install(l, secret)
			for _, tier := range []string{"namespaces", "landlock"} {
				testkit.Contains(t, p.same(l.run, "--isolation", tier), found)
			}
			p.hides(secret, p.home)
		})
	}
}

// A shell passes over a link that leads nowhere, and takes the next program of that name.
func TestALinkToWhatIsNotShownRunsNoOtherVersion(t *testing.T) {
	p, temp := newProject(t, map[string]string{"a": ""}), t.TempDir()
	testkit.WriteFiles(t, temp, map[string]string{"node/bin/node": prints("found")})
	p.install(layout{links: map[string]string{"bin/node": temp + "/node/bin/node"}, path: []string{"bin"}}, "")
	testkit.Contains(t, p.same("node --version"), found)
	p.env = append(p.env, "RUNNER_TEMP="+temp)
	testkit.Contains(t, p.call("node --version").Expect(t, 127).Stderr, "node is not run", "the runner's own files")
}

func TestARelativeEntryOfPathRunsNoOtherVersion(t *testing.T) {
	p := newProject(t, map[string]string{"a": ""})
	testkit.WriteFiles(t, p.dir, map[string]string{"node_modules/.bin/node": prints("found")})
	p.onPath("node_modules/.bin")
	testkit.Contains(t, p.same("node --version", "--include", "node_modules"), found)
	testkit.Contains(t, p.call("node --version").Expect(t, 127).Stderr, "node is not run", `"include: node_modules"`)
}
