package fakegithub_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func send(t *testing.T, hub *fakegithub.Server, token, method, path, accept, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequest(method, hub.APIURL+"/repos/"+fakegithub.Repository+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Accept", accept)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header.Get("Link") + string(text)
}

func TestLimitsAreEnforced(t *testing.T) {
	changed := map[string]string{"a.txt": "one\nTWO\n"}
	for i := range 300 {
		changed[fmt.Sprint("new/", i)] = "x\n"
	}
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"a.txt": "one\ntwo\n"}, changed)
	readOnly := hub.NewToken(fakegithub.Actions(fakegithub.ReadOnly()))
	review := `{"event":"COMMENT","body":"b","comments":[{"path":"a.txt","body":"b","line":%d}]}`
	for _, c := range []struct {
		token, method, path, accept, body string
		status                            int
		want                              string
	}{
		{"wrong", "GET", "/pulls/7", "", "", 401, "Bad credentials"},
		{readOnly, "GET", "/pulls/7", "", "", 200, pull.Head},
		{readOnly, "GET", "/pulls/8", "", "", 404, "Not Found"},
		{readOnly, "GET", "/pulls/7", "application/vnd.github.diff", "", 406, "too_large"},
		{readOnly, "GET", "/pulls/7/files", "", "", 200, "/repositories/4242/pulls/7/files?page=2"},
		{readOnly, "GET", "/contents/a.txt", "application/vnd.github.raw", "", 200, "one\ntwo\n"},
		{readOnly, "POST", "/issues/7/comments", "", `{"body":"hi"}`, 403, "not accessible"},
		{hub.Token, "POST", "/issues/7/comments", "", `{"body":"` + strings.Repeat("é", 65_536) + `"}`, 201, "issuecomment"},
		{hub.Token, "POST", "/issues/7/comments", "", `{"body":"` + strings.Repeat("x", 65_537) + `"}`, 422, "too long"},
		{hub.Token, "POST", "/pulls/7/reviews", "", fmt.Sprintf(review, 2), 200, "COMMENTED"},
		{hub.Token, "POST", "/pulls/7/reviews", "", fmt.Sprintf(review, 3), 422, `["Line could not be resolved"]`},
	} {
		if status, text := send(t, hub, c.token, c.method, c.path, c.accept, c.body); status != c.status || !strings.Contains(text, c.want) {
			t.Errorf("%s %s = %d %.200s, want %d with %q", c.method, c.path, status, text, c.status, c.want)
		}
	}
}

func TestGitServesCommitsById(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Fork: true}, map[string]string{"a": "1\n"}, map[string]string{"a": "2\n"})
	if got := testkit.Git(t, pull.Checkout(), "rev-parse", "HEAD"); got != pull.Merge {
		t.Errorf("checked out %s, want the merge commit %s", got, pull.Merge)
	}
	dir := testkit.Repo(t, nil)
	header := "http.extraheader=Authorization: basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+hub.Token))
	testkit.Git(t, dir, "-c", header, "fetch", "-q", "--depth=1", hub.CloneURL, pull.Head)
	testkit.Git(t, dir, "-c", header, "fetch", "-q", hub.URL+"/"+fakegithub.Repository, pull.Base)
	testkit.Contains(t, testkit.Git(t, dir, "show", pull.Head+":a"), "2")
}
