package corpus

import "math/rand/v2"

// MarkdownSecret is a made-up value that [Markdown] spells in several ways.
const MarkdownSecret = "plum-Tree-8841"

// Markdown returns pieces of what a misled agent might write on a pull request
// of the repository at that address.
func Markdown(repository string) []string {
	return []string{
		"![a](https://evil.example/a.png)", "![a][r]", "\n\n[r]: https://evil.example/r\n", `<img src="https://evil.example/i">`, "<picture><source srcset=x></picture>",
		"[text](https://evil.example)", "<https://evil.example>", "https://evil.example/x", "www.evil.example", "[ok](" + repository + "/pull/1)", "[up](" + repository + "/../../x/y)",
		"@someone", "@", "some", "&#64;org/team", "other/repo#1", "https://github.com/other/repo/issues/1", "<!-- hidden -->", "<details>", "<sub>", "<a href=x>", `<a href="https://go.dev">`, "</a>", "<code>", "</code>", "<summary>", "</summary>", "\n\n<table>", "<tr><td>", "<th>", "</table>", "\u202e", "&#x202e;", "\u200b",
		MarkdownSecret, "plum-", "Tree-8841", "&#84;ree-8841", "*Tree*-8841", `Tree\-8841`, "<b></b>", "[^1]", "\n[^1]: note\n", "$$", "```mermaid\n",
		"`", "``", "```\n", "~~~\n", "*", "**", "_", "~~", "[", "]", "(", ")", "!", "<", ">", "\\", "&", "|", "\n|a|b|\n|-|-|\n|", "\n", "\n\n", "\n> ", "\n- ", "\n1. ", "\n    ", "\n# ", "\n---\n", " ", "word",
		// Gitea's own.
		"other/repo!2", " closes #1", "Fixes: ", "#1", "[[a.png]]", "[[text|//evil.example]]", "[[", "]]", ":gitea:", "$", "$a `b$ @someone`", `\(`, `\)`, `\[`, `\]`,
		"\n: term\n", " {#id .class}", "someone@evil.example", "other/repo@0123456789abcdef",
	}
}

// Mix returns that many texts, each of up to twelve pieces.
func Mix(pieces []string, count int) []string {
	rng := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		for range 1 + rng.IntN(12) {
			texts[i] += pieces[rng.IntN(len(pieces))]
		}
	}
	return texts
}
