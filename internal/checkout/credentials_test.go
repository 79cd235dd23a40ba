package checkout_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestCredentialsAreFoundWhereverGitKeepsThem(t *testing.T) {
	secret, elsewhere := testkit.Secret(), t.TempDir()
	header := "[http \"https://example.com/\"]\n\textraheader = AUTHORIZATION: basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+secret)) + "\n"
	testkit.WriteFiles(t, elsewhere, map[string]string{"credentials.config": header})
	for name, files := range map[string]map[string]string{
		"a header":               {"config": header},
		"with CRLF and a BOM":    {"config": "\ufeff" + strings.ReplaceAll(header, "\n", "\r\n")},
		"after a broken line":    {"config": "[oops\n" + header},
		"a conditional include":  {"config": "[includeIf \"gitdir:/another/.git\"]\n\tpath = " + elsewhere + "/credentials.config\n"},
		"a submodule":            {"modules/a/b/HEAD": "", "modules/a/b/config": header},
		"a password in a URL":    {"config": "[remote \"origin\"]\n\turl = https://me:" + secret + "@example.com/r # a comment\n"},
		"a token as the user":    {"config": "[url \"https://" + secret + ":x-oauth-basic@example.com/\"]\n\tinsteadOf = a:\n"},
		"a proxy without scheme": {"config": "[http]\n\tproxy = \"me:" + secret + "@proxy:3128\"\n"},
	} {
		dir := t.TempDir()
		testkit.WriteFiles(t, dir+"/.git", map[string]string{"HEAD": ""})
		testkit.WriteFiles(t, dir+"/.git", files)
		if found, err := checkout.Credentials(dir); err != nil || !strings.Contains(fmt.Sprint(found), " "+secret+"}") {
			t.Errorf("%s: found %v, %v", name, found, err)
		}
	}
}

func TestAUsersNameIsNoCredential(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir+"/.git", map[string]string{"HEAD": "", "config": "[remote \"a\"]\nurl = https://someone@example.com/r\nurl = ssh://git@example.com/r\n"})
	if found, err := checkout.Credentials(dir); err != nil || len(found) > 0 {
		t.Errorf("found %v, %v", found, err)
	}
}
