package startup

import (
	"io/fs"
	"strings"
	"testing"
)

// walk asks about a path as a layer does: a directory before what is in it. A
// name that ends in @ is a link, and one that ends in / a directory.
func walk(name string, leavesOut func(string, fs.FileMode) bool) bool {
	for i, c := range name {
		if c == '/' && leavesOut(name[:i], fs.ModeDir) {
			return true
		}
	}
	if link, ok := strings.CutSuffix(name, "@"); ok {
		return leavesOut(link, fs.ModeSymlink)
	}
	return !strings.HasSuffix(name, "/") && leavesOut(name, 0)
}

func expect(t *testing.T, leavesOut func(string, fs.FileMode) bool, out, in string) {
	t.Helper()
	for want, names := range map[bool]string{true: out, false: in} {
		for name := range strings.FieldsSeq(names) {
			if walk(name, leavesOut) != want {
				t.Errorf("%s: left out is %v", name, !want)
			}
		}
	}
}

func preset() Files {
	return Files{
		Agents: []string{"claude", "codex", "gemini", "opencode"}, Programs: []string{"node"},
		PathInWorkspace: []string{"node_modules/.bin"}, PathInHome: []string{".local/bin"},
		HasDir: func(name string) bool { return name == "." || name == "src" || name == ".claude" },
	}
}

func TestWhatIsLeftOutOfHome(t *testing.T) {
	expect(t, preset().InHome,
		`.bashrc .bash_profile .bash_login .bash_aliases .profile .zshenv .zshrc .config/fish/config.fish .gitconfig .git-credentials .git/config .config/git/config
		.claude/settings.json .claude.json .codex/config.toml .gemini/.env .env GEMINI.md CLAUDE.local.md AGENTS.md .config/opencode/plugin/x.js .cache/opencode/x
		.local/share/opencode/bin/rg empty/GEMINI.md .node_modules/x.js .config/gh/config.yml .config@ .local@ .local/share@ .config .local/bin/git .local/bin/node .local/bin@`,
		`made .marker .npm/_cacache/x .npmrc .cargo/config.toml .cargo/git/checkouts/a/b/.git/config .m2/settings.xml go/pkg/mod/x/.gitattributes .cache/go-build/x
		.config/go/env .local/bin/pytest .local/share/pnpm/x .local/lib/python3.12/site-packages/x.py .gradle/x .shellcheckrc tool@`)
	python := preset()
	python.Python = true
	expect(t, python.InHome, ".local/lib/python3.12/site-packages/usercustomize.py .local/lib@", ".local/lib/other/x")
}

func TestWhatIsLeftOutOfTheWorkspace(t *testing.T) {
	expect(t, preset().InWorkspace,
		`.git/hooks/x src/.git deps/a/.git/config src/.GIT/x .gitattributes src/.ignore src/HEAD .mcp.json .claude/settings.local.json src/CLAUDE.md AGENTS.override.md
		.codex/config.toml .geminiignore opencode.json node_modules@ node_modules/.bin@ node_modules/.bin/git node_modules/.bin/cat .github/hooks/x.json node_modules/.bin/git-diff node_modules/.bin/claude@ node_modules/.bin/node`,
		`.env src/head src/claude.go node_modules/a/.gitignore node_modules/a/AGENTS.md node_modules/.bin/jest@ node_modules/git/index.js .venv/.gitignore .venv/bin/python@ dist/HEAD`)
	custom := preset()
	custom.Custom, custom.Agents = true, []string{"aider", "odd[name"}
	expect(t, custom.InWorkspace, ".env .env.local .aider.conf.yml .odd[namerc", "deps/.env")
}

func TestACacheMustNotOverlap(t *testing.T) {
	for dir, want := range map[string]bool{".config": true, ".cache": true, ".claude/x": true, ".local/share": true, ".cache/pip": false, ".gradle/caches": false} {
		if preset().Overlaps(dir) != want {
			t.Errorf("%s: overlaps is %v", dir, !want)
		}
	}
}
