package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// gitDirFiles is the whole content of a git directory that we write.
type gitDirFiles struct {
	head       string // a commit or "ref: NAME"
	refs       []ref
	shallow    []string
	alternates []string
	index      []byte   // nil in a bare repository
	asText     []string // paths that git would take for binary, and is to show
	core       string   // lines for the section [core]
	sha256     bool
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// attributes keeps a pull request from hiding its changes from the agent's
// "git diff" by calling its files binary, or by a NUL in those of asText.
func attributes(asText []string) []byte {
	rules := []string{"* !diff"}
	for _, path := range asText {
		rules = append(rules, quotePath("/"+globEscaper.Replace(path))+" diff")
	}
	return lines(rules)
}

// write fills the empty directory dir.
func (f gitDirFiles) write(dir string) error {
	version, extensions := 0, ""
	if f.sha256 {
		version, extensions = 1, "[extensions]\n\tobjectFormat = sha256\n"
	}
	config := fmt.Sprintf("[core]\n\trepositoryFormatVersion = %d\n%s%s", version, f.core, extensions)
	dirs := []string{"refs", "objects", "objects/info"}
	files := map[string][]byte{"HEAD": []byte(cmp.Or(f.head, "ref: refs/heads/unborn") + "\n")}
	if f.index != nil {
		config += "[submodule]\n\tactive = .\n[gc]\n\tauto = 0\n"
		dirs = append(dirs, "info")
		files["index"] = f.index
		files["info/attributes"] = attributes(f.asText)
	}
	files["config"] = []byte(config)
	if len(f.refs) > 0 {
		var packed strings.Builder
		for _, r := range f.refs {
			packed.WriteString(r.id + " " + r.name + "\n")
		}
		files["packed-refs"] = []byte(packed.String())
	}
	if len(f.shallow) > 0 {
		files["shallow"] = lines(f.shallow)
	}
	if len(f.alternates) > 0 {
		files["objects/info/alternates"] = lines(f.alternates)
	}
	for _, name := range dirs {
		if err := mkdirReadable(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := writeReadable(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

// mkdirReadable and writeReadable ignore the umask, as the agent may run as
// another user. What they make lies in a private directory.
func mkdirReadable(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

func writeReadable(path string, content []byte) error {
	f, err := createReadable(path)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

func createReadable(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	if err := f.Chmod(0o644); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
