//go:build toolchains

package toolchains

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

// A registry serves the files of one package, "greet", in some ecosystem's layout.
type registry struct{ url, host string }

func serveFiles(t *testing.T, files func(url string) map[string]string) registry {
	var content map[string]string
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := content[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/") {
			w.Header().Set("Content-Type", "text/html")
		}
		fmt.Fprint(w, body)
	}))
	host := server.Listener.Addr().String()
	content = files("http://" + host)
	server.Start()
	t.Cleanup(server.Close)
	return registry{server.URL, host}
}

func filesIn(prefix string, files map[string]string) fs.FS {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[prefix+name] = &fstest.MapFile{Data: []byte(content), Mode: 0o755}
	}
	return tree
}

// onlyFiles leaves directories out of an archive, as Go and cargo demand.
func onlyFiles(t *testing.T, tree fs.FS, add func(name string, data []byte) error) {
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, _ := fs.ReadFile(tree, name)
		return add(name, data)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func zipOf(t *testing.T, prefix string, files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	onlyFiles(t, filesIn(prefix, files), func(name string, data []byte) error {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
	archive.Close()
	return out.String()
}

func tarOf(t *testing.T, prefix string, files map[string]string) string {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	onlyFiles(t, filesIn(prefix, files), func(name string, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))})
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	archive.Close()
	packed.Close()
	return out.String()
}

func goRegistry(t *testing.T) registry {
	const mod = "module example.test/greet\n\ngo 1.21\n"
	return serveFiles(t, func(string) map[string]string {
		return map[string]string{
			"/example.test/greet/@v/list": "v1.0.0\n", "/example.test/greet/@v/v1.0.0.info": `{"Version":"v1.0.0"}`, "/example.test/greet/@v/v1.0.0.mod": mod,
			"/example.test/greet/@v/v1.0.0.zip": zipOf(t, "example.test/greet@v1.0.0/", map[string]string{"go.mod": mod, "greet.go": "package greet\n\nconst Word = \"hello\"\n"}),
		}
	})
}

func npmRegistry(t *testing.T) registry {
	const manifest = `"name": "greet", "version": "1.0.0", "bin": {"greet": "cli.js"}`
	tarball := tarOf(t, "package/", map[string]string{
		"package.json": "{" + manifest + "}", "index.js": "module.exports = 'hello'\n", "cli.js": "#!/usr/bin/env node\nconsole.log(require('.'), 'from a program')\n",
	})
	sum := sha512.Sum512([]byte(tarball))
	return serveFiles(t, func(url string) map[string]string {
		return map[string]string{"/greet-1.0.0.tgz": tarball, "/greet": fmt.Sprintf(
			`{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {%s, "dist": {"tarball": "%s/greet-1.0.0.tgz", "integrity": "sha512-%s"}}}}`,
			manifest, url, base64.StdEncoding.EncodeToString(sum[:]))}
	})
}

func wheelOf(t *testing.T, name, program string, files map[string]string) string {
	info := name + "-1.0.dist-info/"
	files[info+"METADATA"] = "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n"
	files[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	files[info+"entry_points.txt"] = "[console_scripts]\n" + name + " = " + program + "\n"
	var record strings.Builder
	for file := range files {
		record.WriteString(file + ",,\n")
	}
	files[info+"RECORD"] = record.String() + info + "RECORD,,\n"
	return zipOf(t, "", files)
}

// systemPytest prints, between NULs, the names and texts of the distribution's
// pytest and of what that imports.
const systemPytest = `
import pathlib, sys, pytest, _pytest.config, _pytest.assertion.rewrite, packaging.version
top = pathlib.Path(pytest.__file__).parent.parent
for name in {m.split(".")[0] for m in sys.modules} | {"py", "pygments"}:
    for file in [*top.glob(name + "/**/*.py"), *top.glob(name + ".py")]:
        sys.stdout.buffer.write(bytes(file.relative_to(top)) + b"\0" + file.read_bytes() + b"\0")
`

// pythonRegistry has pytest too, packed anew from the system's.
func pythonRegistry(t *testing.T) registry {
	out, err := exec.Command("/usr/bin/python3", "-c", systemPytest).Output()
	if err != nil {
		t.Fatalf("reading the system's pytest: %v", err)
	}
	pytest := map[string]string{}
	for parts := strings.Split(string(out), "\x00"); len(parts) > 1; parts = parts[2:] {
		pytest[parts[0]] = parts[1]
	}
	return serveFiles(t, func(string) map[string]string {
		files := map[string]string{}
		for name, wheel := range map[string]string{
			"pytest": wheelOf(t, "pytest", "pytest:console_main", pytest),
			"greet":  wheelOf(t, "greet", "greet:main", map[string]string{"greet.py": "WORD = 'hello'\ndef main() -> None: print(WORD, 'from a program')\n"}),
		} {
			file := name + "-1.0-py3-none-any.whl"
			files["/"+name+"/"], files["/"+name+"/"+file] = fmt.Sprintf(`<!DOCTYPE html><a href="%s">%[1]s</a>`, file), wheel
		}
		return files
	})
}

func cargoRegistry(t *testing.T) registry {
	crate := tarOf(t, "greet-1.0.0/", map[string]string{"Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'\nedition = '2021'\n", "src/lib.rs": "pub const WORD: &str = \"hello\";\n"})
	return serveFiles(t, func(url string) map[string]string {
		return map[string]string{
			"/config.json": `{"dl": "` + url + `/crates"}`, "/crates/greet/1.0.0/download": crate,
			"/gr/ee/greet": fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`, sha256.Sum256([]byte(crate))),
		}
	})
}

// mavenRegistry serves the distribution's plugins and JUnit.
func mavenRegistry(t *testing.T) registry {
	server := httptest.NewServer(http.FileServer(http.Dir("/usr/share/maven-repo")))
	t.Cleanup(server.Close)
	return registry{server.URL, server.Listener.Addr().String()}
}
