package tools

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// minQuote is the length from which a line in a tool's output counts as a file's.
const minQuote = 4

// stamps returns those of the named files that can be read, if they can change.
func (f *files) stamps(names []string) map[string]stamp {
	if !f.writable {
		return nil
	}
	stamps := map[string]stamp{}
	for _, name := range names {
		if _, s, err := f.read(name); err == nil {
			stamps[name] = s
		}
	}
	return stamps
}

// remember notes that the agent now knows the file at name as s.
func (f *files) remember(name string, s stamp) { f.shown[name], f.shown[s.path] = s, s }

// rememberExcerpt is remember for a file of which the agent may have seen only
// a part. That does not make up for a change since it last read the file.
func (f *files) rememberExcerpt(name string, s stamp) {
	for _, name := range []string{name, s.path} {
		if _, ok := f.shown[name]; !ok {
			f.shown[name] = s
		}
	}
}

// checkFresh fails if name, under any of its names, is a file that has changed
// since the agent saw it, or a directory that holds one.
func (f *files) checkFresh(name string) error {
	_, aliases, _ := f.resolve(name) // a path that leads nowhere is checked as far as it goes
	aliases = append(aliases, name)
	for _, shown := range slices.Sorted(maps.Keys(f.shown)) {
		named := slices.ContainsFunc(aliases, func(alias string) bool { return within(shown, alias) })
		if named && f.changed(shown) {
			return alertError{StaleRead, shown}
		}
	}
	return nil
}

func (f *files) changed(name string) bool {
	then := f.shown[name]
	_, now, err := f.read(name)
	return err != nil || now.path != then.path || now.sum != then.sum || !os.SameFile(now.info, then.info)
}

// pathsAmong returns the places in the workspace that words, or their parts
// after "=", could name for a program that runs in dir.
func pathsAmong(words []string, dir, workspace string) (names []string) {
	for _, word := range words {
		_, value, _ := strings.Cut(word, "=")
		for _, word := range []string{word, value} {
			if word != "" && !path.IsAbs(word) {
				word = path.Join(dir, word)
			}
			if name, err := cleanPath(word, workspace); err == nil && word != "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A watch works out which files one call of a declared tool shows.
type watch struct {
	files  *files
	named  map[string]stamp // by the call, as they were before it
	passed map[string]bool  // to any of its programs
}

func (f *files) watch(named []string) *watch {
	return &watch{files: f, named: f.stamps(named), passed: map[string]bool{}}
}

func (w *watch) note(event runner.Event) {
	if e, ok := event.(runner.Exec); ok && w.files.writable {
		for _, name := range pathsAmong(e.Args, e.Dir, w.files.path) {
			w.passed[name] = true
		}
	}
}

// remember takes the files that the call named to be what its output is about.
// One that only a program's arguments or the output name must also be quoted,
// or all that a build writes would count.
func (w *watch) remember(output string) {
	if output == "" || !w.files.writable {
		return
	}
	for name, s := range w.named {
		w.files.rememberExcerpt(name, s)
	}
	words := strings.FieldsFunc(strings.ReplaceAll(output, " b/", " "), func(r rune) bool { return isSeparator(r) || r == ':' })
	for _, name := range pathsAmong(words, w.files.path, w.files.path) {
		w.passed[name] = true
	}
	for name := range w.passed {
		if _, known := w.files.shown[name]; known {
			continue
		}
		if data, s, err := w.files.read(name); err == nil && quotes(output, data) {
			w.files.rememberExcerpt(name, s)
		}
	}
}

// quotes reports whether a line of output ends with a line of the file.
func quotes(output string, data []byte) bool {
	ends := map[string][]string{} // the output's lines, by their last bytes
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); len(line) >= minQuote {
			ends[line[len(line)-minQuote:]] = append(ends[line[len(line)-minQuote:]], line)
		}
	}
	text, _ := asText(data)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if slices.ContainsFunc(ends[line[max(0, len(line)-minQuote):]], func(shown string) bool { return strings.HasSuffix(shown, line) }) {
			return true
		}
	}
	return false
}
