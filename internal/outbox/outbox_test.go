package outbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/fumehood/fumehood/internal/dev/corpus"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/redact"
)

const (
	secret     = corpus.MarkdownSecret
	repository = "https://github.com/octo/demo"
)

func checker(onSecret OnSecret) Checker {
	r := redact.New()
	_ = r.AddSecret("S", secret)
	return Checker{Redactor: r, Parser: withTask(crossCheckTask, func(string) []redact.Finding { return nil }), OnSecret: onSecret, RepositoryURL: repository, LinkHosts: []string{"go.dev"}}
}

// withTask runs the tasks in this process, and do in the place of one. The
// cross-check is too slow for thousands of rounds.
func withTask[In, Out any](task inspect.Task[In, Out], do func(In) Out) inspect.Tasks {
	task.Do = do
	return append(inspect.Tasks{task}, Tasks()...)
}

var pieces = corpus.Markdown(repository)

var notifies = regexp.MustCompile(`(?:^|[^\w/])@\w|[\w.-]+/[\w.-]+#\d`)

// expectSafe renders text as GitHub would, and looks at the page.
func expectSafe(t *testing.T, source string) {
	t.Helper()
	review, err := checker(Redact).Check(t.Context(), Source{Answer: source})
	if err != nil {
		return // nothing is published
	}
	text := review.Text().String()
	var page bytes.Buffer
	_ = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(renderer.WithUnsafe())).Convert([]byte(text), &page)
	fail := func(why string) {
		t.Helper()
		t.Fatalf("%s:\n%q\nbecame\n%q\nand renders as\n%s", why, source, text, &page)
	}
	tokens, shown, inCode := html.NewTokenizer(bytes.NewReader(page.Bytes())), "", 0
	for tokens.Next(); !errors.Is(tokens.Err(), io.EOF); tokens.Next() {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			if shown += token.Data; inCode == 0 && (notifies.MatchString(token.Data) || strings.ContainsAny(token.Data, "\u202e\u200b")) {
				fail("a mention, a backlink or an invisible character")
			}
		case token.Data == "code":
			inCode += map[html.TokenType]int{html.StartTagToken: 1, html.EndTagToken: -1}[token.Type]
		case token.Data == "a" && token.Type == html.StartTagToken:
			if to := token.Attr[0].Val; strings.Contains(to, "..") || !regexp.MustCompile(`(?i)^(?:`+repository+`|https://go\.dev)(?:[/#?]|$)`).MatchString(to) {
				fail("a live link")
			}
		case !slices.Contains(strings.Fields("a p em strong del pre blockquote ul ol li h1 h2 h3 h4 h5 h6 hr br table thead tbody tr th td input"), token.Data):
			fail("HTML")
		}
	}
	if strings.Contains(shown+text, secret) {
		fail("the secret")
	}
}

func TestSanitisedTextRendersWithNoImageMentionOrSecret(t *testing.T) {
	for _, source := range corpus.Mix(pieces, 4000) {
		expectSafe(t, source)
	}
}

func FuzzSanitiser(f *testing.F) {
	f.Add(strings.Join(pieces, ""))
	for _, piece := range pieces {
		f.Add(piece)
	}
	f.Fuzz(expectSafe)
}

func TestAnOrdinaryReviewKeepsItsForm(t *testing.T) {
	const text = "## Summary\n\nThe **retry** in `fetch()` never ends; see [the docs](https://go.dev/doc).\n\n- one\n- two\n\n```go\n// @generated <img> ![x](y)\nfor {}\n```"
	for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), strings.Replace(text, "never", "\x1b[1;31mnever\x1b[0m", 1)} {
		if review, err := checker(Auto).Check(t.Context(), Source{Answer: saved}); err != nil || strings.TrimSpace(review.Text().String()) != text {
			t.Errorf("got %q, %v", review.Text(), err)
		}
	}
}

func TestASecretThatOnlyRenderingShowsBlocks(t *testing.T) {
	for _, text := range []string{"plum-**Tree**-8841", "plum-<!-- -->Tree-8841", "plum-`Tree`-8841", "plum-[Tree](x)-8841"} {
		if _, err := checker(Auto).Check(t.Context(), Source{Answer: text}); !errors.As(err, new(*Blocked)) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheCrossCheckFailsClosed(t *testing.T) {
	c := checker(Redact)
	for _, c.Parser = range []inspect.Runner{
		withTask(crossCheckTask, func(string) []redact.Finding { return []redact.Finding{{Rule: "missed"}} }),
		inspect.Tasks{rewriteTask, answerTask}, // it gives no answer
	} {
		if review, err := c.Check(t.Context(), Source{Answer: "text"}); err == nil || review != nil {
			t.Errorf("got %v, %v", review, err)
		}
	}
}

// outboxOf is what an agent that wrote these files left.
func outboxOf(t *testing.T, files map[string]string) Source {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, files)
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return Source{Outbox: root}
}

func TestArtifactsAreScannedOrWithheld(t *testing.T) {
	saved := t.TempDir()
	source := outboxOf(t, map[string]string{"files/" + secret + ".log": "is " + secret, "files/a.xz": "\xfd7zXZ\x00 " + secret, "files/.git/config": "x"})
	review, err := checker(Redact).Check(t.Context(), source)
	if err == nil {
		err = review.Save(saved)
	}
	if err != nil || len(review.artifacts) != 1 || len(review.Omissions()) != 2 {
		t.Fatalf("%+v, %v", review, err)
	}
	testkit.Contains(t, testkit.ReadTree(t, saved), "is [REDACTED:S]")
	testkit.Lacks(t, testkit.ReadTree(t, saved), secret)
}

func TestASecretInWhatIsLeftOutStillBlocks(t *testing.T) {
	source := outboxOf(t, map[string]string{"review.md": "Fine.", "findings.json": "no JSON, but " + secret})
	if _, err := checker(Redact).Check(t.Context(), source); err != nil {
		t.Error(err)
	}
	_, err := checker(Auto).Check(t.Context(), source)
	testkit.Contains(t, fmt.Sprint(err), "findings.json holds the secret S")
}

func TestFindingsAreReadAsModelsWriteThem(t *testing.T) {
	const one = `{"path":"a.go","line":3,"body":"Why?"}`
	for text, omissions := range map[string]int{
		"[" + one + "]": 0, "```json\n[" + one + "]\n```": 0, `{"findings":[` + one + `]}`: 0, one + "\n" + one: 0,
		`[{"file":"./a.go","line":"L3","message":"Why?"}]`: 0,
		"[" + one + `,{"path":"b.go","li`:                  1, "[" + one + `,7]`: 1, `[{"path":"b.go","line":"soon","body":"x"},` + one + "]": 1,
	} {
		source := outboxOf(t, map[string]string{"findings.json": text})
		review, err := checker(Auto).Check(t.Context(), source)
		if err != nil || fmt.Sprint(review.Findings()) != "[{a.go 3 0 RIGHT Why? medium  <nil>}]" || len(review.Omissions()) != omissions {
			t.Errorf("%s: %+v, %v", text, review, err)
		}
	}
}

func TestABadEntryInAnAnswerCostsOnlyItself(t *testing.T) {
	const good = `{"path":"a.go","line":3,"severity":"critical","body":"Why?"}`
	for _, list := range []string{"[7," + good + "]", "[" + good + ",{oops}]"} {
		r, err := checker(Auto).Check(t.Context(), Source{Answer: "Bad.\n\n```findings\n" + list + "\n```"})
		if err != nil || fmt.Sprint(r.Findings()) != "[{a.go 3 0 RIGHT Why? critical  <nil>}]" || len(r.Omissions()) != 1 {
			t.Errorf("%s: %+v, %v", list, r, err)
		}
	}
}

func TestTheLimitOnFindingsCutsOffTheLeastSevere(t *testing.T) {
	var list string
	for line := range maxFindings {
		list += fmt.Sprintf(`{"path":"a.go","line":%d,"body":"Why?"}`, line+1)
	}
	r, err := checker(Auto).Check(t.Context(), outboxOf(t, map[string]string{"findings.json": list + `{"path":"b.go","severity":"high","body":"Last."}`}))
	if err != nil || len(r.Findings()) != maxFindings || r.Findings()[0].Body.String() != "Last." {
		t.Errorf("%d findings, %v", len(r.Findings()), err)
	}
}
