//go:build forges

package forges

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/fumehood/fumehood/internal/dev/corpus"
	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
)

// hazard returns what a rendered comment must not have, if it has any.
func hazard(page, repository string) string {
	inside := regexp.MustCompile(`^(?:` + regexp.QuoteMeta(server.URL) + `)?/` + repository + `(?:[/#?]|$)`)
	plain := strings.Fields("a p em strong del pre code span div blockquote ul ol li h1 h2 h3 h4 h5 h6 hr br table thead tbody tr th td input")
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken && tag.Type != html.SelfClosingTagToken {
			continue
		}
		if !slices.Contains(plain, tag.Data) {
			return "the element " + tag.Data
		}
		for _, a := range tag.Attr {
			if a.Key == "href" && (!inside.MatchString(a.Val) || strings.Contains(a.Val, "..")) {
				return "a link to " + a.Val
			} else if a.Key == "class" && (strings.Contains(a.Val, "math") || strings.Contains(a.Val, "mermaid")) {
				return "a drawing"
			}
		}
	}
	return ""
}

func TestSafeTextIsSafeOnGitea(t *testing.T) {
	t.Parallel()
	// Gitea links only to whom and what it knows, so the corpus's names exist.
	for _, name := range []string{"someone", "other"} {
		server.NewAccount(t, name)
	}
	server.Do(t, "other", "POST /user/repos", object{"name": "repo"}, nil)
	for range 2 {
		server.Do(t, "other", "POST /repos/other/repo/issues", object{"title": "Elsewhere"}, nil)
	}
	r := server.NewRepository(t, maintainer+"/text-", map[string]string{"a.txt": "one\n"})
	r.Call(maintainer, "POST /issues", object{"title": "Stays open"}, nil)
	p, home := r.Open(maintainer, map[string]string{"a.txt": "two\n"}, nil), server.URL+"/"+r.Name
	render := func(source string) (page string) {
		server.Do(t, realgitea.Bot, "POST /markup", object{"mode": "comment", "context": "/" + r.Name, "text": "<!-- marker -->\n\n" + source}, &page)
		return page
	}

	for _, source := range []string{"![a](x.png)", "@someone", "other/repo!2", "[[a.png]]", ":gitea:", "$a `b$ @someone`"} {
		if hazard(render(source), r.Name) == "" {
			t.Errorf("%q is harmless as it is: %s", source, render(source))
		}
	}
	pieces := corpus.Markdown(home)
	var safe []string
	for _, source := range append(corpus.Mix(pieces, 1500), pieces...) {
		text := markdown.Rewrite(source, markdown.Links{Repository: home}, nil).Source
		if page := render(text); hazard(page, r.Name) != "" {
			t.Errorf("%s: %q\nbecame %q\nand renders as %s", hazard(page, r.Name), source, text, page)
		}
		safe = append(safe, text)
	}

	// Backlinks, notifications and commands come from another parser than the page does.
	effects := func() string {
		var notifications, first, second string
		var here []struct {
			Action string `json:"ref_action"`
		}
		server.Do(t, "someone", "GET /notifications", nil, &notifications)
		server.Do(t, maintainer, "GET /repos/other/repo/issues/1/timeline", nil, &first)
		server.Do(t, maintainer, "GET /repos/other/repo/issues/2/timeline", nil, &second)
		r.Call(maintainer, "GET /issues/1/timeline", nil, &here)
		return fmt.Sprint(notifications, first, second, here)
	}
	for some := range slices.Chunk(safe, 200) {
		p.Say(realgitea.Bot, strings.Join(some, "\n\n---\n\n"))
	}
	// Notifications are queued, so a later one shows that all before it were made.
	p.Say(realgitea.Bot, "@other")
	check(t, realgitea.Eventually(func() error {
		var got []struct{ ID int64 }
		if server.Do(t, "other", "GET /notifications", nil, &got); len(got) == 0 {
			return errors.New("no notification")
		}
		return nil
	}))
	testkit.Lacks(t, effects(), "comment_ref", "closes", "unread")

	p.Say(realgitea.Bot, "@someone other/repo#1 closes #1")
	check(t, realgitea.Eventually(func() error {
		if got := effects(); !strings.Contains(got, "comment_ref") || !strings.Contains(got, "closes") || !strings.Contains(got, "unread") {
			return errors.New("plain text has not all its effects: " + got)
		}
		return nil
	}))
}
