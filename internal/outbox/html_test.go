package outbox

import (
	"errors"
	"strings"
	"testing"
)

func TestHTMLTablesAndDetailsAreReadable(t *testing.T) {
	for source, want := range map[string]string{
		`<!-- 1 failure -->
<table>
  <thead>
    <tr><th width="50"></th><th width="100%">Fails</th></tr>
  </thead>
  <tbody><tr>
      <td>🚫</td>
      <td>

  Add a **test** | or two, @someone

  </td>
    </tr>
    <tr><td>🚫</td><td>See <a href="https://go.dev/doc">the docs</a> of <code>a|b</code></td></tr>
  </tbody>
</table>

<p align="right">By <a href="https://example.com">a bot</a></p>`: `|  | Fails |
| --- | --- |
| 🚫 | Add a **test** \| or two, '@someone' |
| 🚫 | See [the docs](https://go.dev/doc) of 'a\|b' |

By a bot ('https://example.com')`,
		"<table><tr><td>a<td>b<tr><td>c</table>":                                               "|  |  |\n| --- | --- |\n| a | b |\n| c |  |",
		"<div>Before<table><tr><th>Only</th></tr></table>after</div>":                          "Before\n\n| Only |\n| --- |\n\nafter",
		"<table><tr><th>H<tr><td>a\n\n'''\ncode\n'''\n\n</td></tr><tr><td>b</td></tr></table>": "| H |\n| --- |\n| a |\n\n'''\ncode\n'''\n\n| H |\n| --- |\n| b |",
		"<details open>\n<summary> The <b>log</b> </summary>\n\n- one\n\n</details>":           "**The log**\n\n- one",
		"<ul><li>one</li><li>two</li></ul>":                                                    "• one\n• two",
		"A List<T> in a <div>, a <table> or an <a>":                                            "A List&lt;T> in a &lt;div>, a &lt;table> or an &lt;a>",
	} {
		r, err := checker(Auto).Check(t.Context(), Source{Answer: strings.ReplaceAll(source, "'", "`")})
		if err != nil || r.Text().String() != strings.ReplaceAll(want, "'", "`") {
			t.Errorf("%s\nbecame\n%s\n%v", source, r.Text(), err)
		}
	}
	for _, source := range []string{"<table><td>plum-<span>Tree</span>-8841", "<div><a href=x>plum-</a><code>Tree</code>-8841", `<div><a href="plum-Tree&#45;8841">a</a>`} {
		if _, err := checker(Auto).Check(t.Context(), Source{Answer: source}); !errors.As(err, new(*Blocked)) {
			t.Errorf("%q: %v", source, err)
		}
	}
}
