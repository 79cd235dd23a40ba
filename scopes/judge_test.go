package scopes

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

var (
	target   = Target{Repository: "octo/demo", ID: 42, PullRequest: 7}
	reviewer = Set{Contents: Read, PullRequests: Read}
)

// judged maps paths to their normal form, or to "" if they are refused.
var judged = map[string]string{
	"/repos/Octo/Demo/pulls/7":                    "/repos/octo/demo/pulls/7",
	"/repositories/42/pulls/7/files":              "/repos/octo/demo/pulls/7/files",
	"/repos/octo/demo/contents/a%20b/c":           "/repos/octo/demo/contents/a%20b/c",
	"/repos/octo/demo/issues/7/comments":          "/repos/octo/demo/issues/7/comments",
	"/repos/octo/demo/issues/8/comments":          "",
	"/repos/octo/demo/contents/../../other":       "",
	"/repos/octo/demo/contents/%2e%2e%2f%2e%2e/x": "",
	"/repos/octo/demo/compare/main...other:x:y":   "",
	"/repos/octo/demo/commits/main/check-runs":    "",
	"/repos/octo/demo/keys":                       "",
	"/repos/octo/demo-2":                          "",
	"/repositories/43":                            "",
	"/user":                                       "",
}

func TestJudge(t *testing.T) {
	for request, want := range judged {
		if got, err := reviewer.Judge(target, "GET", request); got != want || (err == nil) != (want != "") {
			t.Errorf("Judge(%q) = %q, %v; want %q", request, got, err, want)
		}
		if got, err := reviewer.Judge(target, "POST", request); err == nil {
			t.Errorf("a POST to %q is allowed, as %q", request, got)
		}
	}
}

func TestMetadataTellsNothingOfFilesOrCommits(t *testing.T) {
	for _, name := range []string{"tags", "contributors", "license", "languages"} {
		_, without := Set{Issues: Read}.Judge(target, "GET", "/repos/octo/demo/"+name)
		if _, with := reviewer.Judge(target, "GET", "/repos/octo/demo/"+name); without == nil || with != nil {
			t.Errorf("%s: %v without contents:read, and %v with it", name, without, with)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for request := range judged {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		normal, err := reviewer.Judge(target, "GET", request)
		if err != nil {
			return
		}
		u, err := url.Parse("https://example.com" + normal)
		if err != nil || u.RawQuery != "" || u.Fragment != "" || !strings.HasPrefix(path.Clean(u.Path)+"/", "/repos/octo/demo/") {
			t.Fatalf("%q became %q, which a server could read otherwise", request, normal)
		}
		if again, err := reviewer.Judge(target, "GET", normal); again != normal {
			t.Fatalf("%q became %q, and then %q, %v", request, normal, again, err)
		}
	})
}
