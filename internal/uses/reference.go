// Package uses runs what a workflow names under "uses": a JavaScript or a
// composite Action. The supervisor calls [Load], which only reads. The Action's
// code is started by [Init], in the sandbox.
package uses

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// Reference names an Action.
type Reference struct {
	Repository, Ref string // both empty for a directory
	Path            string // in the repository, or the directory
}

var errDocker = errors.New("it is a Docker Action, and no container can start in the sandbox; run its program with run instead")

// ParseReference reads OWNER/REPO[/PATH]@REF, or a directory.
func ParseReference(text string) (Reference, error) {
	if strings.HasPrefix(strings.ToLower(text), "docker://") {
		return Reference{}, errDocker
	}
	if strings.HasPrefix(text, "/") || strings.HasPrefix(text, "./") {
		return Reference{Path: text}, nil
	}
	name, ref, _ := strings.Cut(text, "@")
	owner, rest, _ := strings.Cut(name, "/")
	repository, dir, _ := strings.Cut(rest, "/")
	if dir = path.Clean(dir); !isPlain(owner, "") || !isPlain(repository, "") || !isPlain(ref, "/+@") || !fs.ValidPath(dir) {
		return Reference{}, errors.New("name an Action as OWNER/REPO[/PATH]@REF, or its directory as ./PATH")
	}
	return Reference{Repository: owner + "/" + repository, Ref: ref, Path: dir}, nil
}

// isPlain reports whether neither a URL nor git would read more than a name in text.
func isPlain(text, further string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return text != "" && text != "." && strings.Trim(text, plain+further) == "" && !strings.ContainsAny(text[:1], "-+") && !strings.Contains(text, "..")
}

func (r Reference) String() string {
	if r.Repository == "" {
		return r.Path
	}
	return fmt.Sprintf("%s@%s", path.Join(r.Repository, r.Path), r.Ref)
}
