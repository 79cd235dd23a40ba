//go:build toolchains

package toolchains

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// privateRegistry serves one package for npm and one module for Go, to whoever has its token.
type privateRegistry struct {
	*httptest.Server
	token         string
	reads, writes atomic.Int32 // that came with the token
}

func newPrivateRegistry(t *testing.T) *privateRegistry {
	var tarball, module bytes.Buffer
	compressed := gzip.NewWriter(&tarball)
	packed, zipped := tar.NewWriter(compressed), zip.NewWriter(&module)
	for name, content := range map[string]string{"package.json": `{"name":"@corp/lib","version":"1.0.0"}`, "index.js": "module.exports = 'private for npm'"} {
		_ = packed.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(packed, content)
	}
	for name, content := range map[string]string{"go.mod": "module corp.test/lib\n", "lib.go": "package lib\n\nconst Text = \"private for Go\"\n"} {
		file, _ := zipped.Create("corp.test/lib@v1.0.0/" + name)
		_, _ = io.WriteString(file, content)
	}
	if packed.Close() != nil || compressed.Close() != nil || zipped.Close() != nil {
		t.Fatal("packing failed")
	}
	sum := sha512.Sum512(tarball.Bytes())
	r := &privateRegistry{token: testkit.Secret()}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != r.token && request.Header.Get("Authorization") != "Bearer "+r.token {
			http.Error(w, "a token is needed", http.StatusUnauthorized)
			return
		}
		if request.Method != http.MethodGet {
			r.writes.Add(1)
			fmt.Fprint(w, "{}")
			return
		}
		switch r.reads.Add(1); request.URL.Path {
		case "/api/npm/@corp/lib":
			w.Header().Set("Content-Type", "application/vnd.npm.install-v1+json")
			fmt.Fprintf(w, `{"name":"@corp/lib","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"@corp/lib","version":"1.0.0","dist":{"tarball":%q,"integrity":"sha512-%s"}}}}`,
				r.URL+"/api/npm/@corp/lib/-/lib-1.0.0.tgz", base64.StdEncoding.EncodeToString(sum[:]))
		case "/api/npm/@corp/lib/-/lib-1.0.0.tgz":
			_, _ = w.Write(tarball.Bytes())
		case "/go/corp.test/lib/@v/v1.0.0.info":
			fmt.Fprint(w, `{"Version":"v1.0.0"}`)
		case "/go/corp.test/lib/@v/v1.0.0.mod":
			fmt.Fprint(w, "module corp.test/lib\n")
		case "/go/corp.test/lib/@v/v1.0.0.zip":
			_, _ = w.Write(module.Bytes())
		default:
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// npmFlags are those of a user who has the token.
func (r *privateRegistry) npmFlags() string {
	return fmt.Sprintf(" --no-audit --registry %s/api/npm/ --%s/api/npm/:_authToken=%s", r.URL, strings.TrimPrefix(r.URL, "http:"), r.token)
}

var (
	privateNodeProject = map[string]string{
		"package.json": `{"name":"app","version":"1.0.0","dependencies":{"@corp/lib":"1.0.0"}}`, "app.js": "console.log(require('@corp/lib'))", ".gitignore": "node_modules\n",
	}
	privateGoProject = map[string]string{
		"go.mod":  "module app\n\ngo 1.21\n\nrequire corp.test/lib v1.0.0\n",
		"main.go": "package main\n\nimport \"corp.test/lib\"\n\nfunc main() { println(lib.Text) }\n",
	}
)

// showAll prints all that an agent has been left.
const showAll = "; env; grep -rah . . ~ --exclude-dir=.git --exclude-dir=go-build"

func TestNpmInstallsFromAPrivateRegistryWithoutItsToken(t *testing.T) {
	p, r := newProject(t, privateNodeProject), newPrivateRegistry(t)
	p.env = append(p.env, "CORP="+r.token)
	install := func(script string) testkit.Result {
		result := p.inside("node app.js"+showAll, "--setup", script, "--setup-credential", "CORP="+r.URL+"/api/npm/")
		testkit.Contains(t, result.Stdout, "private for npm\n")
		testkit.Lacks(t, result.Output(), r.token, "[REDACTED:CORP]", "set-up failed")
		return result
	}
	install(`npm install --registry "$CORP_URL"`)

	// A lock file names the registry's own address.
	p.outside("npm install" + r.npmFlags() + "; rm -r node_modules")
	testkit.Commit(t, p.dir, nil)
	const publish = `npm publish --registry "$CORP_URL/" --userconfig <(echo "${CORP_URL#http:}/:_authToken=$CORP")`
	testkit.Contains(t, install(`npm ci --registry "$CORP_URL" --replace-registry-host always; ! `+publish).Stderr, "403")
	if r.writes.Load() > 0 {
		t.Error("the set-up wrote to the registry")
	}
	if p.outside("npm publish" + r.npmFlags()); r.writes.Load() == 0 {
		t.Error("the token cannot publish, so the route's refusal shows nothing")
	}
	open := p.call("true", "--setup", "npm ci --registry "+r.URL+"/api/npm/", "--setup-host", r.Listener.Addr().String()).Expect(t, 0)
	testkit.Contains(t, open.Stderr, "401", "the set-up failed")
}

// goSum writes go.sum by way of a proxy that adds the token, since Go sends none over plain HTTP.
func (r *privateRegistry) goSum(p *project) {
	upstream, _ := url.Parse(r.URL)
	signing := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(upstream)
		request.Out.SetBasicAuth("user", r.token)
	}})
	defer signing.Close()
	p.outside("GOFLAGS=-modcacherw GOSUMDB=off GOPROXY=" + signing.URL + "/go go mod tidy")
	testkit.Commit(p.t, p.dir, nil)
}

func TestGoInstallsFromAPrivateRegistryWithoutItsToken(t *testing.T) {
	p, r := newProject(t, privateGoProject), newPrivateRegistry(t)
	r.goSum(p)
	for _, token := range []string{r.token, "user:" + r.token} {
		p.env = append(p.env, "CORP="+token)
		result := p.inside("go list -deps ."+showAll, "--setup", `GOPROXY=$CORP_URL go mod download`, "--setup-credential", "CORP="+r.URL+"/go")
		testkit.Contains(t, result.Stdout, "corp.test/lib\n", "\napp\n", "private for Go")
		testkit.Lacks(t, result.Output(), r.token, "[REDACTED:CORP]", "set-up failed")
	}
	open := p.call("true", "--setup", "GOPROXY="+r.URL+"/go go mod download", "--setup-host", r.Listener.Addr().String()).Expect(t, 0)
	testkit.Contains(t, open.Stderr, "401", "the set-up failed")
}

func TestTheHostsCachesNeedNoRegistryAndStayAsTheyWere(t *testing.T) {
	files := maps.Clone(privateGoProject)
	maps.Copy(files, privateNodeProject)
	p, r := newProject(t, files), newPrivateRegistry(t)
	p.outside("npm install" + r.npmFlags() + "; rm -r node_modules")
	r.goSum(p)
	r.Close()
	before := testkit.ReadTree(t, p.home+"/.npm") + testkit.ReadTree(t, p.home+"/go")
	const use = "GOPROXY=off go run . 2>&1; node app.js"
	result := p.inside(use+"; npm cache clean --force 2>/dev/null || true; go clean -modcache 2>/dev/null || true", "--cache", "go", "--cache", "npm",
		"--setup", `npm ci --offline --no-audit; sed -i 's/for Go/for Go, poisoned/' ~/go/pkg/mod/corp.test/lib@v1.0.0/lib.go`)
	testkit.Contains(t, result.Stdout, "private for Go, poisoned\nprivate for npm\n")
	if testkit.ReadTree(t, p.home+"/.npm")+testkit.ReadTree(t, p.home+"/go") != before {
		t.Error("the host's caches have changed")
	}
	testkit.Contains(t, p.call("true", "--setup", "npm ci --offline --no-audit").Expect(t, 0).Stderr, "ENOTCACHED")
}
