package toolchain

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const miseGlobal = ".mise-global.toml"

func (s *Set) isMise(root string) bool {
	return filepath.Base(root) == "mise" || root == s.getenv("MISE_DATA_DIR")
}

// addMise serves its shims and "mise exec". Its files hold secrets beside the
// versions, under [env] for one, so the sandbox gets files that are written anew.
func (s *Set) addMise() {
	var root string
	if i := slices.IndexFunc(s.shown(), func(dir string) bool { return filepath.Base(dir) == "shims" && s.isMise(filepath.Dir(dir)) }); i >= 0 {
		root = filepath.Dir(s.shown()[i])
	} else if root = cmp.Or(s.getenv("MISE_DATA_DIR"), s.xdg("DATA", "mise")); s.lookPath("mise") == "" || !s.mayShow("mise", root) {
		return
	}
	s.show(root, "installs", "plugins", "migrations")
	s.env["MISE_DATA_DIR"], s.shims[root+"/shims"], s.trusts = root, "mise", true
	s.pass("MISE_*_VERSION", "MISE_ENV")
	s.inheritToolVersions()

	dir := cmp.Or(s.getenv("MISE_CONFIG_DIR"), s.xdg("CONFIG", "mise"))
	global := []string{s.read(cmp.Or(s.getenv("MISE_GLOBAL_CONFIG_FILE"), under(dir, "config.toml"))), s.read(under(dir, "mise.toml"))}
	more, _ := filepath.Glob(under(dir, "conf.d", "*.toml"))
	for _, name := range slices.Backward(more) {
		global = append(global, s.read(name))
	}
	if text := miseVersions(append(global, s.read("/etc/mise/config.toml"))); text != "" {
		s.files[miseGlobal], s.fileEnv["MISE_GLOBAL_CONFIG_FILE"] = text, miseGlobal
		if strings.Contains(text, "idiomatic_version_file_enable_tools") {
			s.inheritNearest(languageFiles...)
		}
	}
	var texts []string
	for _, file := range s.inherited("mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml") {
		texts = append(texts, file.text)
	}
	if text := miseVersions(texts); text != "" {
		s.files["mise.toml"] = text
	}
}

// miseVersions merges mise's files, of which earlier ones win, and keeps only
// what says which version runs.
func miseVersions(texts []string) string {
	type settings struct {
		Idiomatic []string `toml:"idiomatic_version_file_enable_tools,omitempty"`
	}
	var merged struct {
		Tools    map[string][]string `toml:"tools,omitempty"`
		Settings settings            `toml:"settings,omitempty"`
	}
	merged.Tools = map[string][]string{}
	for _, text := range slices.Backward(texts) {
		var file struct {
			Tools    map[string]any
			Settings settings
		}
		_ = toml.Unmarshal([]byte(text), &file) // mise would not work outside either
		for _, name := range slices.Sorted(maps.Keys(file.Tools)) {
			bare, _, _ := strings.Cut(name, "[") // options follow
			if versions := versionsIn(file.Tools[name]); len(versions) > 0 && !strings.Contains(bare, "://") {
				merged.Tools[bare] = versions
			}
		}
		if len(file.Settings.Idiomatic) > 0 {
			merged.Settings = file.Settings
		}
	}
	text, _ := toml.Marshal(merged) // of strings alone
	return string(text)
}

// versionsIn reads a version, a table with one, or a list of either.
func versionsIn(value any) (versions []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return versionsIn(value["version"])
	case []any:
		for _, item := range value {
			versions = append(versions, versionsIn(item)...)
		}
	}
	return versions
}
