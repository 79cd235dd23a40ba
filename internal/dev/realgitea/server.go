//go:build linux

// Package realgitea runs the gitea on PATH for tests, on loopback and behind a
// proxy, and plays its people and its runner.
package realgitea

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// The accounts. Maintainer owns each repository, to which Bot may write and
// which Reader may read.
const (
	Admin      = "root"
	Maintainer = "maintainer"
	Bot        = "review-bot"
	Reader     = "reader"
	Stranger   = "stranger"
)

const settings = `RUN_USER = %s
WORK_PATH = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// A Hook sees each request before Gitea does. It may call gitea, or answer by itself.
type Hook func(w http.ResponseWriter, r *http.Request, gitea http.Handler)

// Server is one Gitea.
type Server struct {
	URL string

	dir, password string
	inner         *url.URL
	proxy         *httptest.Server
	process       *exec.Cmd

	mu   sync.Mutex
	hook Hook
}

// Start installs a Gitea with the accounts, in a directory of its own.
func Start() (s *Server, err error) {
	s = &Server{password: testkit.Secret()}
	if s.dir, err = os.MkdirTemp("", "fumehood-gitea-"); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	s.inner = &url.URL{Scheme: "http", Host: free.Addr().String()}
	gitea := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(s.inner); r.Out.Host = r.In.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	s.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		hook := s.hook
		s.mu.Unlock()
		if hook != nil {
			hook(w, r, gitea)
		} else {
			gitea.ServeHTTP(w, r)
		}
	}))
	s.URL = s.proxy.URL
	if err := s.install(free.Addr().(*net.TCPAddr).Port); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) install(port int) error {
	// Gitea will not run as root, and another user may not reach it where it lies.
	program, err := exec.LookPath("gitea")
	if err != nil {
		return err
	}
	account, err := user.LookupId(strconv.Itoa(owner()))
	if err != nil {
		return err
	}
	if err := errors.Join(
		exec.Command("cp", program, s.dir).Run(), os.Chown(s.dir, owner(), -1),
		os.WriteFile(filepath.Join(s.dir, "app.ini"), fmt.Appendf(nil, settings, account.Username, s.dir, port, s.URL), 0o600),
		os.Chown(filepath.Join(s.dir, "app.ini"), owner(), -1),
	); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--admin", "--username", Admin, "--password", s.password, "--email", "root@example.com", "--must-change-password=false"},
	} {
		if out, err := s.command(args...).CombinedOutput(); err != nil {
			return fmt.Errorf("gitea %s: %w\n%s", args[0], err, out)
		}
	}
	if err := s.Resume(); err != nil {
		return err
	}
	for _, name := range []string{Maintainer, Bot, Reader, Stranger} {
		if err := s.addAccount(name); err != nil {
			return err
		}
	}
	return nil
}

func owner() int {
	if uid := os.Getuid(); uid != 0 {
		return uid
	}
	return 65534
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.dir, "gitea"), append([]string{"--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + s.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(owner()), Gid: uint32(owner())}
	}
	return cmd
}

// Kill ends Gitea as a power cut would. The proxy then answers 502.
func (s *Server) Kill() {
	if s.process != nil {
		_ = syscall.Kill(-s.process.Process.Pid, syscall.SIGKILL)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Resume starts Gitea, and waits until it answers.
func (s *Server) Resume() error {
	cmd := s.command("web")
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd
	return Eventually(func() error {
		resp, err := http.Get(s.inner.String() + "/api/v1/version")
		if err == nil {
			resp.Body.Close()
		}
		return err
	})
}

// SetHook replaces the hook; nil removes it.
func (s *Server) SetHook(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Close ends Gitea and removes its files.
func (s *Server) Close() error {
	s.Kill()
	s.proxy.Close()
	return os.RemoveAll(s.dir)
}

// Eventually repeats try until it succeeds, since Gitea does much in the background.
func Eventually(try func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		if err := try(); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}
