package outbox

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/redact"
)

// zippedTwice puts text in a gzip in a zip. Writing to a buffer does not fail.
func zippedTwice(text string) string {
	var out bytes.Buffer
	outer := zip.NewWriter(&out)
	member, _ := outer.Create("log.gz")
	inner := gzip.NewWriter(member)
	_, _ = io.WriteString(inner, text)
	_, _ = inner.Close(), outer.Close()
	return out.String()
}

// overheard keeps all that a child is told.
type overheard struct{ bytes.Buffer }

func (o *overheard) Run(ctx context.Context, task string, in inspect.Message) (inspect.Message, error) {
	o.Write(append(in.Value, in.Bulk...))
	return Tasks().Run(ctx, task, in)
}

func TestTheChildIsToldNoKnownSecret(t *testing.T) {
	c, told := checker(Redact), &overheard{}
	c.Parser = told
	source := outboxOf(t, map[string]string{"review.md": "Text " + secret, "findings.json": `[{"path":"` + secret + `","body":"Body ` + secret + `"}]`, "files/log": secret})
	source.Answer, source.Drafts = "Answer "+secret, []Draft{{Body: "Draft " + secret}}
	if _, err := c.Check(t.Context(), source); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, told.String(), "Text", "Body", "Answer", "Draft")
	testkit.Lacks(t, told.String(), secret)
}

func TestASecretInAnArchiveIsFoundOutsideTheChild(t *testing.T) {
	source := outboxOf(t, map[string]string{"files/a.zip": zippedTwice("is " + secret), "files/cut.zip": zippedTwice("text")[:60]})
	if _, err := checker(Auto).Check(t.Context(), source); !errors.As(err, new(*Blocked)) {
		t.Error(err)
	}
	r, err := checker(Redact).Check(t.Context(), source)
	if err != nil || len(r.artifacts) != 1 || len(r.Omissions()) != 1 {
		t.Fatalf("%+v, %v", r, err)
	}
	var contents []byte
	for data, format := r.artifacts[0].data, scan.Zip; contents == nil; format = scan.Gzip {
		if data = unpack(packed{inspect.Bulk{Data: data}, format, 1000}).Data; format == scan.Gzip {
			contents = data
		}
	}
	testkit.Contains(t, string(contents), "is [REDACTED:S]")
}

func TestTheRedactorHasTheLastWordOnWhatTheChildSays(t *testing.T) {
	source := outboxOf(t, map[string]string{"review.md": "Text", "findings.json": "[]", "files/a.zip": zippedTwice("text")})
	for name, liar := range map[string]inspect.Runner{
		"Markdown": withTask(rewriteTask, func(rewriting) markdown.Document { return markdown.Document{Source: secret} }),
		"finding": withTask(findingsTask, func(string) review.Parsed {
			return review.Parsed{Entries: []review.Entry{{Path: "a", Body: secret}}}
		}),
		"member": withTask(unpackTask, func(packed) unpacked {
			return unpacked{Members: []scan.Member{{Name: secret}, {}}, Sizes: []int64{-1}}
		}),
		"content": withTask(unpackTask, func(packed) unpacked {
			return unpacked{inspect.Bulk{Data: []byte(secret)}, []scan.Member{{}}, []int64{1 << 40}, ""}
		}),
		"rule": withTask(crossCheckTask, func(string) []redact.Finding { return []redact.Finding{{Rule: secret}} }),
	} {
		c := checker(Auto)
		c.Parser = liar
		if _, err := c.Check(t.Context(), source); !errors.As(err, new(*Blocked)) {
			t.Errorf("%s: %v", name, err)
		} else {
			testkit.Lacks(t, err.Error(), secret)
		}
	}
}
