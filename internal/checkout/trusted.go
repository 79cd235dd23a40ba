package checkout

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxTrustedFile bounds a policy, a prompt, or the like.
const maxTrustedFile = 64 << 20

// Contains reports whether the checkout has a say in what the host path names:
// whether the path, or a link on its way, leads into the checkout.
func (c *Checkout) Contains(path string) bool {
	_, inside := passesThrough(c.root, path)
	return inside
}

// ReadTrusted reads a file of the operator's. If there is a pull request and
// the file lies in the checkout, it is read as the base commit has it, so that
// the pull request cannot choose its own policy.
func (c *Checkout) ReadTrusted(ctx context.Context, path string) ([]byte, error) {
	name, inside := passesThrough(c.root, path)
	if c.pr != nil && inside {
		return c.readBase(ctx, name)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readAtMost(f, maxTrustedFile, path)
}

func (c *Checkout) readBase(ctx context.Context, name string) ([]byte, error) {
	if strings.ContainsAny(name, "\r\n") {
		return nil, fmt.Errorf("%q: a file to read from the base commit cannot have a line break in its name", name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.privateRepo(ctx)
	if err == nil {
		err = p.need(ctx, c.pr.Base)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s from the base commit: %w", name, err)
	}
	call := gitCall{args: []string{"cat-file", "--batch", "--follow-symlinks"}, stdin: c.pr.Base + ":" + name + "\n"}
	reply, err := p.read(ctx, name, maxTrustedFile, call)
	if err != nil {
		return nil, err
	}
	header, content, _ := bytes.Cut(reply, []byte("\n"))
	if fields := strings.Fields(string(header)); len(fields) != 3 || !isObjectID(fields[0]) || fields[1] != "blob" {
		return nil, fmt.Errorf("%s: %w in the pull request's base commit %.12s, from which it is read so that the pull request cannot change it; merge it first, or keep it outside the checkout",
			name, fs.ErrNotExist, c.pr.Base)
	}
	return bytes.TrimSuffix(content, []byte("\n")), nil
}

// passesThrough follows a host path until it is inside root, and returns what
// is left of it as a slash-separated path within root. Links inside root are
// not followed, since where they lead is up to the pull request.
func passesThrough(root, path string) (rel string, inside bool) {
	const separator = string(filepath.Separator)
	at, rest := separator, path // at never holds a link, so ".." can be taken literally
	if !filepath.IsAbs(path) {
		var err error
		if at, err = realDir("."); err != nil {
			return "", false // nor can the path be opened
		}
	}
	for links := 0; links <= 40; { // the kernel's limit
		if _, within := relativeTo(root, at); within {
			if rel, inside = relativeTo(root, filepath.Join(at, rest)); inside {
				return rel, true
			}
		}
		if rest == "" {
			break
		}
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(at, name)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if rel, inside = relativeTo(root, next); inside {
			return rel, true
		}
		if filepath.IsAbs(target) {
			at = separator
		}
		rest, links = target+separator+rest, links+1
	}
	return "", false
}
