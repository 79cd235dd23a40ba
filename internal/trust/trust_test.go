//go:build unix

package trust_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/trust"
)

// machine lays out a host with a checkout at ws, which tracks the names given.
func machine(t testing.TB) (top string) {
	top = trust.Real(t.TempDir())
	testkit.WriteFiles(t, top, map[string]string{
		"host/key": "key", "host/bin/tool": "#!/bin/sh\n",
		"ws/.git/refs/x": "", "ws/app/p.yml": "tracked", "ws/bin/tool": "#!/bin/sh\n", "ws/module/.git": "", "ws/clone/.git/HEAD": "", "ws/file": "",
	})
	for name, target := range map[string]string{"ws/link": "../host", "ws/refs": ".git/refs", "ws/own": "../host", "alias": "ws", "host/back": "../ws/link", "host/bin/linked": "../../ws/bin/tool"} {
		testkit.Symlink(t, target, top+"/"+name)
	}
	return top
}

func tracks(_, name string) (bool, error) {
	return slices.Contains([]string{"app", "bin", "module", "link", "refs", "file"}, strings.Split(name, "/")[0]), nil
}

func TestFind(t *testing.T) {
	top := machine(t)
	for _, c := range []struct{ dir, workspace, want string }{
		{"ws", "", "ws"},
		{"ws/app", "", "ws"},
		{"alias/app", "", "ws"},
		{"ws/module", "", "ws"},
		{"ws/clone", "", "ws/clone"},
		{"ws/clone", "ws", "ws/clone ws"},
		{"host", "ws", "host ws"},
		{"host/bin", "host", "host"},
		{"ws/own", "", "host"},
		{"ws/own", "alias", "error: is a link"},
		{"ws/link", "", "error: is a link"},
		{"ws/refs", "", "error: is a link"},
		{"host/back/bin", "", "error: is a link"},
		{"ws/.git/refs", "", "error: git's own directory"},
		{"ws/file/x", "", "error: not a directory"},
		{"ws/absent", "", "error: does not exist"},
	} {
		config := trust.Config{Dir: top + "/" + c.dir, Tracks: tracks}
		if c.workspace != "" {
			config.Workspace = top + "/" + c.workspace
		}
		b, err := trust.Find(config)
		if message, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), message) {
			t.Errorf("%+v: %v", c, err)
		} else if !fails && strings.ReplaceAll(strings.Join(b.Roots(), " "), top+"/", "") != c.want {
			t.Errorf("%+v: the roots are %q", c, b.Roots())
		}
	}
}

func TestADirectoryThatIsNoCheckout(t *testing.T) {
	top := machine(t)
	if b, err := trust.Find(trust.Config{Dir: top + "/host", Guess: true}); err != nil || len(b.Roots()) != 0 {
		t.Errorf("a guess at a plain directory: %v, %v", b, err)
	}
	t.Setenv("HOME", top+"/ws") // a repository of dotfiles
	testkit.WriteFiles(t, top, map[string]string{"ws/notes/a": ""})
	if b, err := trust.Find(trust.Config{Dir: top + "/ws/notes", Tracks: tracks}); err != nil || !slices.Equal(b.Roots(), []string{top + "/ws/notes"}) {
		t.Errorf("an untracked directory of the home: %v, %v", b, err)
	}
}

func TestAWorkingDirectoryBehindALink(t *testing.T) {
	top := machine(t)
	config := trust.Config{Dir: ".", Workspace: top + "/ws", Tracks: tracks}
	t.Chdir(t.TempDir())
	if _, err := trust.Find(config); err != nil {
		t.Errorf("an honest directory outside the workspace: %v", err)
	}
	t.Chdir(top + "/host/bin")
	if _, err := trust.Find(config); err == nil || !strings.Contains(err.Error(), "working-directory") {
		t.Errorf("where a link leads: %v", err)
	}
}

func TestLocate(t *testing.T) {
	top := machine(t)
	b := trust.Around(top + "/ws")
	t.Chdir(top + "/ws/app")
	for path, want := range map[string]struct{ name, content string }{
		"p.yml":                        {"app/p.yml", "tracked"},
		top + "/alias/app/p.yml":       {"app/p.yml", "tracked"},
		"../link/../app/p.yml":         {"app/p.yml", "tracked"},
		"../../host/key":               {"", "key"},
		"../link/../../host/key":       {"", "key"},
		"../link/key":                  {"link/key", ""},
		top + "/host/back/key":         {"link/key", ""},
		"../../alias/refs/x":           {"refs/x", ""},
		top + "/ws2/../ws/link/absent": {"link/absent", ""},
	} {
		p := b.Locate(path)
		if p.Untrusted() != (want.name != "") || p.Untrusted() && p.Name() != want.name {
			t.Errorf("%s is %+v, want the name %q", path, p, want.name)
		}
		var content []byte
		file, err := p.Open()
		if err == nil {
			content, _ = io.ReadAll(file)
			file.Close()
		}
		if string(content) != want.content || (err != nil) != (want.content == "") {
			t.Errorf("%s holds %q, %v; want %q", path, content, err, want.content)
		}
	}
}

func TestMakeDir(t *testing.T) {
	top := machine(t)
	b, err := trust.Find(trust.Config{Dir: top + "/ws", Tracks: tracks})
	if err != nil {
		t.Fatal(err)
	}
	for name, works := range map[string]bool{"ws/new/store": true, "host/new": true, "ws/app": false, "ws/own/store": false, "ws/module/store": false} {
		dir, err := b.Locate(top + "/" + name).MakeDir(0o700)
		if _, statErr := os.Stat(top + "/host/store"); (err == nil) != works || statErr == nil {
			t.Errorf("%s: %v", name, err)
		} else if works {
			dir.Close()
		}
	}
}

func TestNothingOfTheCheckoutsRunsOnTheHost(t *testing.T) {
	top := machine(t)
	b := trust.Around(top + "/ws")
	t.Chdir(top + "/ws")
	t.Setenv("PATH", "bin::"+top+"/alias/bin:"+top+"/ws/link/bin:"+top+"/host/bin")
	t.Setenv("PYTHONPATH", top+"/ws/lib:/opt/lib")
	t.Setenv("NODE_OPTIONS", "--require="+top+"/ws/a.js")
	t.Setenv("CFLAGS", "-O2 -I"+top+"/alias")
	t.Setenv("HOOK_URL", "https://example.com/a/b")
	if program, err := b.LookPath("tool"); program != top+"/host/bin/tool" {
		t.Errorf("found %q, %v", program, err)
	}
	for _, name := range []string{"linked", "bin/tool", top + "/ws/link/bin/tool"} {
		if program, err := b.LookPath(name); err == nil {
			t.Errorf("%s: found %s", name, program)
		}
	}
	environ := strings.Join(b.Environ(), "\n") + "\n"
	testkit.Contains(t, environ, "PATH="+top+"/host/bin\n", "PYTHONPATH=/opt/lib\n", "HOOK_URL=")
	testkit.Lacks(t, environ, "NODE_OPTIONS", "CFLAGS")
}

// FuzzLocate holds that no path reaches the host's file by a link of the checkout.
func FuzzLocate(f *testing.F) {
	for _, seed := range []string{"link/key", "app/../own/key", "../alias/link/key", "../host/back/key", "refs/../../link/key"} {
		f.Add(seed)
	}
	top := machine(f)
	if err := os.Rename(top+"/host", top+"/\x01"); err != nil { // so that only links name it
		f.Fatal(err)
	}
	testkit.WriteFiles(f, top, map[string]string{"host/x": ""})
	testkit.Symlink(f, "../\x01", top+"/ws/hidden")
	f.Add("hidden/key")
	b := trust.Around(top + "/ws")
	f.Fuzz(func(t *testing.T, name string) {
		p := b.Locate(top + "/ws/" + name)
		if p.Check() == nil && !strings.Contains(name, "\x01") && trust.Within(trust.Real(p.String()), top+"/\x01") {
			t.Errorf("%q passes as %q", name, p)
		}
	})
}

func TestARelativeEntryOfPathIsNotSearched(t *testing.T) {
	top := machine(t)
	t.Chdir(top + "/host")
	for path, found := range map[string]bool{"bin": false, top + "/host/bin": true} {
		t.Setenv("PATH", path)
		if program, err := trust.Around(top + "/ws").LookPath("tool"); (err == nil) != found {
			t.Errorf("on %s: got %q and %v", path, program, err)
		}
	}
}
