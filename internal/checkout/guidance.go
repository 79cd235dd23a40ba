package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/textfile"
)

// maxGuidance bounds the files of guidance together.
const maxGuidance = 256 << 10

var guidanceNames = []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md"}

func isGuidance(name string) bool {
	return slices.ContainsFunc(guidanceNames, func(g string) bool { return strings.EqualFold(g, path.Base(name)) })
}

// Guidance returns, as one text, the trusted commit's instructions for agents:
// those at the root, and those of the folders that the change touches. The
// change may be nil. The notes say what was left out.
func (c *Checkout) Guidance(ctx context.Context, change *Change) (text []byte, notes []string, err error) {
	if change == nil && (c.local == nil || !slices.ContainsFunc(c.local.index, func(e indexEntry) bool { return isGuidance(e.path) })) {
		return nil, nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	git, repo, commit, err := c.trustedRepo(ctx)
	if commit = cmp.Or(c.localBase, commit); err != nil || commit == "" {
		return nil, nil, err
	}
	listing, err := git.output(ctx, repo.with("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit))
	if err != nil {
		return nil, nil, err
	}
	touched := change.folders()
	names := slices.DeleteFunc(strings.Split(listing, "\x00"), func(name string) bool {
		return !isGuidance(name) || !touched[path.Dir(name)] || strings.ContainsAny(name, "\r\n")
	})
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	seen := map[[2]string]bool{} // one name is often a link to another
	for _, name := range names {
		content, err := git.readText(ctx, repo, commit+":"+name, maxGuidance-int64(min(len(text), maxGuidance)))
		key := [2]string{path.Dir(name), string(content)}
		switch {
		case errors.Is(err, textfile.ErrTooLarge):
			notes = append(notes, fmt.Sprintf("the guidance leaves out %s, as it may have %d KiB in all", name, maxGuidance>>10))
		case errors.Is(err, textfile.ErrNotText), errors.Is(err, errNoFile):
			notes = append(notes, fmt.Sprintf("the guidance leaves out %s: %v", name, err))
		case err != nil:
			return nil, nil, err
		case len(content) > 0 && !seen[key]:
			seen[key] = true
			text = fmt.Appendf(text, "# From %s\n\n%s\n\n", name, content)
		}
	}
	return text, notes, nil
}

// folders returns the root, as ".", and each folder above a changed file.
func (c *Change) folders() map[string]bool {
	folders := map[string]bool{".": true}
	if c == nil {
		return folders
	}
	for _, f := range c.Files {
		for _, name := range []string{f.Path, f.OldPath} {
			for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
				folders[dir] = true
			}
		}
	}
	return folders
}

// readText reads COMMIT:PATH, following links within the commit.
func (g *gitProgram) readText(ctx context.Context, repo gitCall, name string, limit int64) ([]byte, error) {
	var reply []byte
	err := g.run(ctx, repo.with("cat-file", "--batch=%(objecttype)", "--follow-symlinks").reading([]string{name}), func(r io.Reader) (err error) {
		reply, err = textfile.ReadAll(r, limit)
		return err
	})
	if err != nil {
		return nil, err
	}
	content, ok := bytes.CutPrefix(reply, []byte("blob\n"))
	if !ok {
		return nil, errNoFile
	}
	text, err := textfile.Decode(bytes.TrimSuffix(content, []byte("\n")))
	return bytes.TrimSpace(text), err
}

// Generated returns those of the change's files that the trusted commit's
// .gitattributes mark as linguist-generated. It uses workDir for an index.
func (c *Checkout) Generated(ctx context.Context, change *Change, workDir string) (map[string]bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	git, repo, commit, err := c.trustedRepo(ctx)
	if commit = cmp.Or(c.localBase, commit); err != nil || commit == "" || len(change.Files) == 0 {
		return nil, err
	}
	if c.pr == nil { // under the checkout's configuration, git could write beside its index
		if repo, err = c.local.borrower(workDir); err != nil {
			return nil, err
		}
	}
	repo.env = []string{"GIT_INDEX_FILE=" + filepath.Join(workDir, "trusted-index")}
	if _, err := git.output(ctx, repo.with("read-tree", commit)); err != nil {
		return nil, err
	}
	var names strings.Builder
	for _, f := range change.Files {
		for _, name := range []string{f.Path, f.OldPath} {
			if checkTreePath(name) == nil {
				names.WriteString(name + "\x00")
			}
		}
	}
	call := repo.with("check-attr", "--cached", "--stdin", "-z", "linguist-generated")
	call.stdin = names.String()
	listing, err := git.output(ctx, call)
	generated := map[string]bool{}
	for record := range slices.Chunk(strings.Split(listing, "\x00"), 3) {
		if len(record) == 3 && (record[2] == "set" || record[2] == "true") {
			generated[record[0]] = true
		}
	}
	return generated, err
}

// borrower makes a bare repository in parent that has r's objects and no more.
func (r *repository) borrower(parent string) (gitCall, error) {
	objects, err := r.objectDirs()
	if err != nil {
		return gitCall{}, err
	}
	dir, err := os.MkdirTemp(parent, "git-")
	if err != nil {
		return gitCall{}, err
	}
	return gitCall{gitDir: dir}, gitDirFiles{sha256: r.isSHA256(), alternates: objects, core: "\tbare = true\n"}.write(dir)
}
