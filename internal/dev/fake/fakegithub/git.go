package fakegithub

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

var gitEnv = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

// routeGit copies the test's repository and serves it with git http-backend.
func (s *Server) routeGit() {
	root := s.t.TempDir()
	s.bare = filepath.Join(root, Owner, Name+".git")
	testkit.Git(s.t, root, "init", "-q", "--bare", "--template=", "-b", "main", s.bare)
	s.Sync()
	git, err := exec.LookPath("git")
	if err != nil {
		s.t.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Stderr: io.Discard,
		Args: []string{"-c", "uploadpack.allowReachableSHA1InWant=true", "-c", "uploadpack.allowFilter=true", "http-backend"},
		Env:  append([]string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...)}
	serve := func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		who, known := s.tokens[tokenOf(r)]
		s.mu.Unlock()
		switch _, _, basic := r.BasicAuth(); {
		case !known || !basic:
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
		case !who.can("contents:read"):
			http.Error(w, "Repository not found.", http.StatusNotFound)
		default:
			body, _ := io.ReadAll(r.Body) // already in memory; CGI takes no chunked body
			r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
			backend.ServeHTTP(w, r)
		}
	}
	for _, suffix := range []string{"", ".git"} {
		s.mux.HandleFunc("GET /"+Repository+suffix+"/info/refs", serve)
		s.mux.HandleFunc("POST /"+Repository+suffix+"/git-upload-pack", serve)
	}
	s.route("GET /repo/contents/{path...}", "contents:read", s.getContents)
	s.route("GET /repo/git/ref/{ref...}", "contents:read", func(c call) {
		ref := "refs/" + c.r.PathValue("ref")
		if id, err := s.git("show-ref", "--verify", "--hash", ref); err != nil {
			fail(c.w, http.StatusNotFound, "Not Found")
		} else {
			reply(c.w, http.StatusOK, object{"ref": ref, "object": object{"type": "commit", "sha": strings.TrimSpace(id)}})
		}
	})
}

// Sync copies the branches of the test's repository again. Pull requests keep
// their commits until Push.
func (s *Server) Sync() {
	s.t.Helper()
	testkit.Git(s.t, s.bare, "fetch", "-q", s.source, "+refs/heads/*:refs/heads/*")
}

// git runs git in the served repository.
func (s *Server) git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = s.bare, gitEnv
	out, err := cmd.Output()
	return string(out), err
}

// importCommit copies a commit of the test's repository, under the name ref.
func (s *Server) importCommit(revision, ref string) string {
	s.t.Helper()
	id := testkit.Git(s.t, s.source, "rev-parse", "--verify", revision+"^{commit}")
	testkit.Git(s.t, s.bare, "fetch", "-q", s.source, "+"+id+":"+ref)
	return id
}

// merge makes the test merge of a pull request; a conflict leaves it none.
func (s *Server) merge(p *Pull) string {
	s.t.Helper()
	ref := fmt.Sprintf("refs/pull/%d/merge", p.Number)
	tree, err := s.git("merge-tree", "--write-tree", p.Base, p.Head)
	if err != nil {
		testkit.Git(s.t, s.bare, "update-ref", "-d", ref)
		return ""
	}
	id := testkit.Git(s.t, s.bare, "commit-tree", "-p", p.Base, "-p", p.Head, "-m", "Merge "+p.Head+" into "+p.Base, strings.TrimSpace(tree))
	testkit.Git(s.t, s.bare, "update-ref", ref, id)
	return id
}

// Checkout does what actions/checkout@v4 does for a pull_request event: it
// returns a new directory with the merge commit, at depth 1.
func (p *Pull) Checkout() string {
	p.s.t.Helper()
	return p.s.Checkout(fmt.Sprintf("refs/pull/%d/merge", p.Number))
}

// Checkout returns a new directory with ref at depth 1, detached, and with
// s.Token left in its git configuration. On events other than pull_request,
// actions/checkout takes "main".
func (s *Server) Checkout(ref string) string {
	s.t.Helper()
	dir := s.t.TempDir()
	testkit.Git(s.t, dir, "init", "-q")
	testkit.Git(s.t, dir, "fetch", "-q", "--depth=1", "file://"+filepath.ToSlash(s.bare), ref)
	testkit.Git(s.t, dir, "checkout", "-q", "--detach", "FETCH_HEAD")
	testkit.Git(s.t, dir, "update-ref", "refs/remotes/origin/"+strings.TrimPrefix(ref, "refs/"), "HEAD")
	testkit.Git(s.t, dir, "remote", "add", "origin", s.URL+"/"+Repository)
	testkit.Git(s.t, dir, "config", "http."+s.URL+"/.extraheader",
		"AUTHORIZATION: basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+s.Token)))
	return dir
}

func (s *Server) getContents(c call) {
	path, ref := c.r.PathValue("path"), c.r.URL.Query().Get("ref")
	if ref == "" {
		ref = "main"
	}
	content, err := s.git("cat-file", "blob", "--end-of-options", ref+":"+path)
	switch {
	case err != nil:
		fail(c.w, http.StatusNotFound, "Not Found")
	case strings.Contains(c.r.Header.Get("Accept"), "raw"):
		_, _ = io.WriteString(c.w, content)
	default:
		token := s.issueToken(Identity{c.who.Login, Permissions{"contents": "read"}})
		reply(c.w, http.StatusOK, object{
			"type": "file", "name": filepath.Base(path), "path": path, "size": len(content),
			"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)),
			"download_url": fmt.Sprintf("%s/raw/%s/%s/%s?token=%s", s.URL, Repository, ref, path, token),
		})
	}
}
