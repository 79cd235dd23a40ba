package toolchain

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// addShims serves the managers that put a directory "shims" on PATH.
func (s *Set) addShims() {
	for _, dir := range s.shown() {
		switch root := filepath.Dir(dir); {
		case filepath.Base(dir) != "shims" || s.isMise(root):
		case exists(root + "/installs"):
			s.addAsdf(root)
		case exists(root + "/versions"):
			s.addLikeRbenv(root)
		}
	}
}

// addLikeRbenv serves rbenv and its many copies, which differ only in names.
func (s *Set) addLikeRbenv(root string) {
	languages := map[string]string{
		"pyenv": "python", "rbenv": "ruby", "nodenv": "node", "goenv": "go", "jenv": "java", "plenv": "perl", "phpenv": "php",
		"luaenv": "lua", "swiftenv": "swift", "exenv": "exenv", "scalaenv": "scala",
	}
	name := strings.TrimPrefix(filepath.Base(root), ".")
	for known := range languages {
		if s.getenv(strings.ToUpper(known)+"_ROOT") == root || exists(root+"/libexec/"+known) {
			name = known
		}
	}
	s.show(root, "version", "global", "default", "versions", "bin")
	if !strings.HasSuffix(name, "env") {
		return
	}
	s.env[strings.ToUpper(name)+"_ROOT"], s.shims[root+"/shims"] = root, name
	s.pass(strings.ToUpper(name) + "_VERSION")
	if language, ok := languages[name]; ok {
		s.inheritNearest("." + language + "-version")
	}
}

func (s *Set) addAsdf(root string) {
	s.show(root, "installs", "plugins", "bin", "defaults", "version.txt")
	s.env["ASDF_DATA_DIR"], s.shims[root+"/shims"] = root, "asdf"
	s.pass("ASDF_*_VERSION", "ASDF_DIR")
	s.inheritToolVersions()
	// Of its settings, this one alone says which version runs.
	for line := range strings.Lines(s.read(cmp.Or(s.getenv("ASDF_CONFIG_FILE"), s.home(".asdfrc")))) {
		if strings.Join(strings.Fields(line), "") == "legacy_version_file=yes" {
			s.files[".asdfrc"], s.fileEnv["ASDF_CONFIG_FILE"] = "legacy_version_file = yes\n", ".asdfrc"
			s.inheritNearest(languageFiles...)
		}
	}
}

func (s *Set) addVolta() {
	for _, dir := range s.shown() {
		if root := filepath.Dir(dir); filepath.Base(dir) == "bin" && exists(root+"/tools/image") {
			s.show(root, "tools/image", "tools/inventory", "tools/shared", "tools/user", "layout.v1", "layout.v2", "layout.v3", "layout.v4")
			s.env["VOLTA_HOME"], s.shims[dir] = root, "volta"
			return
		}
	}
}

func (s *Set) addRustup() {
	program := s.lookPath("rustup")
	if program == "" {
		return
	}
	root := cmp.Or(s.getenv("RUSTUP_HOME"), s.home(".rustup"))
	if beside := filepath.Join(program, "../../../.rustup"); s.getenv("RUSTUP_HOME") == "" && !exists(root) {
		root = beside // HOME is not that of the user who installed it
	}
	if !s.mayShow("rustup", root) {
		return
	}
	s.show(root, "settings.toml", "toolchains", "update-hashes") // the first holds names of toolchains, and nothing else
	s.env["RUSTUP_HOME"] = root
	s.inheritNearest("rust-toolchain.toml", "rust-toolchain")

	// An override goes by the directory's real path, which is another inside.
	var settings struct{ Overrides map[string]string }
	_ = toml.Unmarshal([]byte(s.read(root+"/settings.toml")), &settings) // rustup will complain too
	for dir := range upFrom(s.host.Dir) {
		if name := settings.Overrides[dir]; name != "" {
			s.env["RUSTUP_TOOLCHAIN"] = name
			break
		}
		if s.has(dir+"/rust-toolchain.toml") || s.has(dir+"/rust-toolchain") {
			break
		}
	}
	s.pass("RUSTUP_TOOLCHAIN")
}

func (s *Set) addPython() {
	s.pass("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
	// A virtual environment that uv made links to one of these.
	if s.lookPath("uv") != "" {
		if dir := cmp.Or(s.getenv("UV_PYTHON_INSTALL_DIR"), s.xdg("DATA", "uv/python")); s.mayShow("uv's Python", dir) {
			s.show(dir, ".")
			s.env["UV_PYTHON_INSTALL_DIR"] = dir
		}
		s.pass("UV_PYTHON")
		s.inheritNearest(".python-version")
	}
	// The runner shows the lib beside a bin, where "pip install --user" puts packages.
	if base := cmp.Or(s.getenv("PYTHONUSERBASE"), s.home(".local")); slices.Contains(s.shown(), under(base, "bin")) {
		if found, _ := filepath.Glob(base + "/lib/python*/site-packages"); len(found) > 0 {
			s.env["PYTHONUSERBASE"] = base
		}
	}
}

// addRuby names the directories of gems whose programs are on PATH.
func (s *Set) addRuby() {
	for _, dir := range s.shown() {
		if root := filepath.Dir(dir); filepath.Base(dir) == "bin" && exists(root+"/specifications") {
			s.env["GEM_PATH"] += root + ":" // the last colon keeps the system's gems
		}
	}
}

// addCorepack shows the package managers that Node's stand-ins for them have fetched.
func (s *Set) addCorepack() {
	if !slices.ContainsFunc([]string{"pnpm", "yarn"}, func(name string) bool {
		target, _ := filepath.EvalSymlinks(s.lookPath(name))
		return strings.Contains(target, "/corepack/")
	}) {
		return
	}
	if dir := cmp.Or(s.getenv("COREPACK_HOME"), s.xdg("CACHE", "node/corepack")); s.mayShow("Corepack", dir) {
		s.show(dir, "v1", "lastKnownGood.json")
		s.env["COREPACK_HOME"] = dir
	}
}

// addGo keeps the choice of a toolchain that "go env -w" has made.
func (s *Set) addGo() {
	for line := range strings.Lines(s.read(cmp.Or(s.getenv("GOENV"), s.xdg("CONFIG", "go/env")))) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "GOTOOLCHAIN="); ok {
			s.env["GOTOOLCHAIN"] = name
		}
	}
	s.pass("GOTOOLCHAIN")
}

// addHomes serves the variables that outrank PATH: Maven runs the Java of
// JAVA_HOME. One that cannot be shown is still set, so that the tool fails.
func (s *Set) addHomes() {
	for _, home := range [][2]string{{"JAVA_HOME", "bin/java"}, {"GOROOT", "bin/go"}, {"MAVEN_HOME", "bin/mvn"}, {"GRADLE_HOME", "bin/gradle"}} {
		program := under(s.getenv(home[0]), home[1])
		if s.mayShow("what uses "+home[0], program) {
			s.programs = append(s.programs, program)
		}
		if program != "" && exists(program) {
			s.pass(home[0])
		}
	}
	if dir := s.getenv("DOTNET_ROOT"); slices.Contains(s.shown(), dir) {
		s.pass("DOTNET_ROOT")
	}
}
