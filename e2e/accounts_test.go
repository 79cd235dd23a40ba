//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// googleLogin returns a credentials file whose every address is a server of the test's.
func googleLogin(t *testing.T, secret string) (file string, env []string, asked *atomic.Int32) {
	asked = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		fmt.Fprintf(w, `{"value":%q,"access_token":%q}`, testkit.Secret(), testkit.Secret())
	}))
	t.Cleanup(server.Close)
	file = fmt.Sprintf("\ufeff"+`{"type":"external_account","token_url":%q,`+"\r\n"+
		`"credential_source":{"url":%[1]q,"headers":{"Authorization":"Bearer %s"},"format":{"subject_token_field_name":"value"}}}`, server.URL, secret)
	return file, []string{"GOOGLE_CLOUD_PROJECT=p", "ANTHROPIC_VERTEX_BASE_URL=" + server.URL}, asked
}

func TestACredentialsFileInTheCheckoutStaysOutside(t *testing.T) {
	secret := testkit.Secret()
	file, env, _ := googleLogin(t, secret)
	dir := testkit.Repo(t, map[string]string{"a.txt": "a"})
	testkit.WriteFiles(t, dir, map[string]string{"gha-creds-1.json": file})
	env = append(env, "GOOGLE_APPLICATION_CREDENTIALS="+dir+"/gha-creds-1.json")

	inside := testkit.Call{Dir: dir, Env: env, Args: []string{"run", "--provider", "vertex", "--", "sh", "-c", "ls; env"}}.Expect(t, 0).Stdout
	testkit.Contains(t, inside, "a.txt", "CLAUDE_CODE_USE_VERTEX=1")
	testkit.Lacks(t, inside, "gha-creds", "REDACTED:google")

	included := []string{"run", "--include", "*.json", "--", "true"}
	testkit.Call{Dir: dir, Args: included}.Expect(t, 0)
	testkit.Contains(t, testkit.Call{Dir: dir, Env: env, Args: included}.Expect(t, 123).Stderr, "gha-creds-1.json holds the secret google-credentials")
}

// Such a file says which other file is sent where.
func TestThePullRequestChoosesNoCredentialsFile(t *testing.T) {
	file, env, asked := googleLogin(t, testkit.Secret())
	dir, outside := testkit.Repo(t, map[string]string{"committed.json": file}), t.TempDir()
	testkit.WriteFiles(t, outside, map[string]string{"own.json": file})
	if err := os.Symlink(outside, dir+"/link"); err != nil {
		t.Fatal(err)
	}
	run := func(path string, status int) string {
		return testkit.Call{Dir: dir, Env: append(env, "GOOGLE_APPLICATION_CREDENTIALS="+path), Args: []string{"run", "--provider", "vertex", "--", "true"}}.Expect(t, status).Stderr
	}
	testkit.Contains(t, run("committed.json", 125), "GOOGLE_APPLICATION_CREDENTIALS", "the checkout tracks")
	testkit.Contains(t, run(dir+"/link/own.json", 125), "is a link in the checkout")
	if asked.Load() > 0 {
		t.Error("the file was believed")
	}
	dir = testkit.Repo(t, oneFile) // which does not hold the file's secret
	if run(outside+"/own.json", 0); asked.Load() == 0 {
		t.Error("no token was obtained before the command started")
	}
}

func TestAHeadersCredentialIsASecretOfTheRun(t *testing.T) {
	secret := testkit.Secret()
	dir, env := testkit.Repo(t, map[string]string{"a.txt": "team code-review"}), []string{"ANTHROPIC_CUSTOM_HEADERS=X-Team: code-review\nX-Gateway-Key: " + secret}
	testkit.Call{Dir: dir, Env: env, Args: []string{"run", "--", "true"}}.Expect(t, 0)
	testkit.Call{Dir: dir, Env: env, Args: []string{"run", "--env", "ANTHROPIC_CUSTOM_HEADERS", "--", "true"}}.Expect(t, 123)
	testkit.Contains(t, testkit.Call{Env: env, Args: []string{"redact"}, Stdin: "sent " + secret}.Expect(t, 0).Stdout, "sent [REDACTED:ANTHROPIC_CUSTOM_HEADERS]")
}

func TestAFailedCommandIsToldItsAccountsTrouble(t *testing.T) {
	model := fakemodel.New(t, fakemodel.OpenAI, testkit.Secret(), fakemodel.Say("Hello."))
	const ask = `address=${OPENAI_BASE_URL#http://}; address=${address%%/*}; exec 3<>/dev/tcp/${address/://}
		printf 'POST /openai/v1/responses HTTP/1.0\r\nAuthorization: %s\r\nContent-Length: 24\r\n\r\n{"model":"m","input":""}' "$OPENAI_API_KEY" >&3; cat <&3 >/dev/null; exit 3`
	run := func(env ...string) string {
		return testkit.Call{Dir: testkit.Repo(t, map[string]string{"a": "a"}), Env: append(model.Env(), env...), Args: []string{"run", "--provider", "openai", "--", "bash", "-c", ask}}.Expect(t, 3).Stderr
	}
	testkit.Lacks(t, run(), "most likely")
	testkit.Contains(t, run("OPENAI_API_KEY="+testkit.Secret()), "exited with status 3; before that, the gateway in OPENAI_BASE_URL answered 401", "check OPENAI_API_KEY")
}
