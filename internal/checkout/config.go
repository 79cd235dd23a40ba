package checkout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// setting is one line of git's configuration. In the key, all but the
// subsection is in lower case.
type setting struct{ key, value string }

// parts splits the key "section.subsection.name".
func (s setting) parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.key, ".")
	last := strings.LastIndexByte(rest, '.')
	return section, rest[:max(last, 0)], rest[last+1:]
}

type config []setting

// get returns the last value of key.
func (c config) get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// readConfig reads the files at paths and all that they include. It follows a
// conditional include whatever the condition, which git cannot be asked to do,
// since a token is no less secret for being meant for another directory.
func readConfig(paths ...string) (config, error) {
	var all config
	seen := map[string]bool{}
	for len(paths) > 0 {
		path := paths[0]
		if paths = paths[1:]; seen[path] {
			continue
		}
		seen[path] = true
		text, err := readGitFile(path)
		if isAbsent(err) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, s := range parseConfig(text) {
			if section, _, name := s.parts(); name == "path" && (section == "include" || section == "includeif") {
				paths = append(paths, resolveFrom(filepath.Dir(path), expandHome(s.value)))
			}
			all = append(all, s)
		}
	}
	return all, nil
}

// ownConfig reads the repository's configuration without what it includes,
// which may be a file of the working tree.
func (at location) ownConfig() (all config, err error) {
	for _, path := range []string{filepath.Join(at.commonDir, "config"), filepath.Join(at.gitDir, "config.worktree")} {
		text, err := readGitFile(path)
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		all = append(all, parseConfig(text)...)
	}
	return all, nil
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// parseConfig reads the syntax of git-config(1). Where git would stop at a
// fault it reads on, so that a bad line hides no credential after it.
func parseConfig(text string) config {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	var all config
	var section string
	for {
		switch text = strings.TrimLeft(text, " \t\r\n"); {
		case text == "":
			return all
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			section, text = parseSection(text[1:])
		default:
			end := indexAnyOrEnd(text, " \t\r\n=")
			s := setting{key: section + "." + strings.ToLower(text[:end]), value: "true"}
			if text = strings.TrimLeft(text[end:], " \t"); strings.HasPrefix(text, "=") {
				s.value, text = parseValue(text[1:])
			}
			all = append(all, s)
		}
	}
}

// parseSection reads `name]` or `name "subsection"]`.
func parseSection(text string) (section, rest string) {
	end := indexAnyOrEnd(text, " \t\n]")
	section, text = strings.ToLower(text[:end]), strings.TrimLeft(text[end:], " \t")
	if strings.HasPrefix(text, `"`) {
		var subsection []byte
		for text = text[1:]; text != "" && text[0] != '"' && text[0] != '\n'; text = text[1:] {
			if text[0] == '\\' && len(text) > 1 {
				text = text[1:]
			}
			subsection = append(subsection, text[0])
		}
		section, text = section+"."+string(subsection), strings.TrimPrefix(text, `"`)
	}
	return section, strings.TrimPrefix(text, "]")
}

func parseValue(text string) (value, rest string) {
	var b []byte
	kept := 0 // the length of b without trailing, unquoted space
	for quoted := false; text != "" && text[0] != '\n'; text = text[1:] {
		switch c := text[0]; {
		case !quoted && (c == '#' || c == ';'):
			return string(b[:kept]), text
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(b) > 0 {
				b = append(b, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && len(text) > 1:
			text = text[1:]
			if i := strings.IndexByte("ntb", text[0]); i >= 0 {
				b = append(b, "\n\t\b"[i])
			} else if text[0] != '\n' {
				b = append(b, text[0])
			}
		default:
			b = append(b, c)
		}
		kept = len(b)
	}
	return string(b[:kept]), text
}

func indexAnyOrEnd(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}
