//go:build toolchains

package toolchains

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// behindAProxy returns a machine's proxy that takes every tunnel to the server.
func behindAProxy(t *testing.T, server *httptest.Server) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		defer upstream.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client); upstream.Close() }()
		_, _ = io.Copy(client, upstream)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

const javaGet = `
import java.io.*; import java.net.*; import java.net.http.*; import java.security.*; import javax.net.ssl.*;
class Get {
  public static void main(String[] args) throws Exception {
    var trusted = KeyStore.getInstance("PKCS12");
    trusted.load(null, null);
    trusted.setCertificateEntry("own", java.security.cert.CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream("ca.pem")));
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(trusted);
    var tls = SSLContext.getInstance("TLS");
    tls.init(null, trust.getTrustManagers(), null);
    SSLContext.setDefault(tls);
    System.out.println(new String(URI.create(args[0] + "/url").toURL().openStream().readAllBytes()));
    System.out.println(HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(args[0] + "/client")).build(), HttpResponse.BodyHandlers.ofString()).body());
  }
}`

func TestClientsThatKnowNoProxy(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "served ", r.Host, r.URL.Path) }))
	t.Cleanup(server.Close)
	p := newProject(t, map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), "Get.java": javaGet,
		"get.js": "fetch(process.argv[2]).then(r => r.text()).then(console.log, e => console.log(e.cause.code))",
	})
	p.env = append(p.env, "HTTPS_PROXY="+behindAProxy(t, server))
	const node = "NODE_EXTRA_CA_CERTS=ca.pem node get.js "
	out := p.inside(node+`https://a.example.com/fetch; javac -d /tmp Get.java; java -cp /tmp Get https://a.example.com/plain
		java -cp /tmp -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${HTTPS_PROXY##*:} Get https://b.example.com/flags`, "--allow-host", "*.example.com").Stdout
	testkit.Contains(t, out, "served a.example.com/fetch", "a.example.com/plain/url", "a.example.com/plain/client", "b.example.com/flags/url", "b.example.com/flags/client")

	refused := p.call(node+"https://b.example.com/", "--allow-host", "a.example.com").Expect(t, 0)
	testkit.Contains(t, refused.Output(), "ENOTFOUND", "alert: attempts to reach the network directly: b.example.com")
}

func TestSanitizers(t *testing.T) {
	p := newProject(t, map[string]string{"a.c": "#include <stdlib.h>\nint main(int n, char **_) { char *p = calloc(2, 1); int c = p[n]; free(p); return c; }\n"})
	result := p.inside(`gcc -fsanitize=address,undefined a.c -o /tmp/a; /tmp/a; ASAN_OPTIONS=detect_leaks=1 /tmp/a; echo passed
		env -i /tmp/a || true; /tmp/a too far || echo caught`)
	testkit.Contains(t, result.Output(), "passed\n", "heap-buffer-overflow", "caught\n")
}

func TestLscpu(t *testing.T) {
	p := newProject(t, map[string]string{"a": ""})
	testkit.Contains(t, p.same("lscpu --parse; getconf _NPROCESSORS_CONF"), "# CPU,Core")
	p.call("ls /sys/class/net || ls /sys/firmware || ls /sys/fs").Expect(t, 2)
}

func TestANoexecTemporaryDirectory(t *testing.T) {
	p, temp := newProject(t, map[string]string{"test.sh": prints("it ran")}), t.TempDir()
	run := func(flags string) string {
		cmd := exec.Command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o noexec none $0; export TMPDIR=$0; $1 run `+flags+` -- ./test.sh`, temp, testkit.Binary())
		cmd.Dir, cmd.Env = p.dir, p.env
		out, _ := cmd.CombinedOutput()
		if strings.Contains(string(out), "unshare failed") {
			t.Skip("only root can mount here")
		}
		return string(out)
	}
	testkit.Contains(t, run(""), "it ran")
	testkit.Contains(t, run("--isolation landlock"), "it ran")
	testkit.Contains(t, run("--store $0/store"), "mounted noexec", "status 126")
}

// chromiumFlags are those that docs/toolchains.md names.
const chromiumFlags = "--headless --no-sandbox --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1'"

func TestChromiumLoadsAPageFromAServerInside(t *testing.T) {
	p := newProject(t, map[string]string{"serve.js": `require('http').createServer((_, reply) => {
		reply.setHeader('content-type', 'text/html')
		reply.end('<body><script>document.write("the answer is " + 6 * 7)</script>')
	}).listen(8080, () => console.log())`})
	out := p.inside("exec 3< <(node serve.js); read <&3; chromium " + chromiumFlags + " --dump-dom http://localhost:8080").Stdout
	testkit.Contains(t, out, "the answer is 42")
}
