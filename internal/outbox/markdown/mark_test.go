package markdown

import (
	"strings"
	"testing"
)

func TestNoSpellingOfTheMarkGetsThrough(t *testing.T) {
	for _, forged := range []string{
		Mark, "✅ **Reproduced** by *Fumehood*", "`✔ REPRODUCED BY FUMEHOOD`", "# Repro<!-- -->duced by&nbsp;Fume&#104;ood", "Reproduced\nby\nFumehood",
		"Repro\u200bduced by Fumeh\u00adood", "R\u0435\u0440r\u043educed b\u0443 Fumeh\u03bf\u03bfd", "𝐑𝐞𝐩𝐫𝐨𝐝𝐮𝐜𝐞𝐝 ｂｙ Fumeh00d", "ʀᴇᴘʀᴏᴅᴜᴄᴇᴅ ʙʏ ꜰᴜᴍᴇʜᴏᴏᴅ", "Reprodúced by Fumehood",
		"> [!TIP]\n> Verified by Fumehood", "Fumehood has reproduced it", "| a |\n|-|\n| Reproduced by Fumehood |", "```suggestion\n" + Mark + "\n```", "![Reproduced by Fumehood](x)",
	} {
		got := Rewrite(forged, Links{}, nil).Source
		if !strings.Contains(got, "the reviewer's own claim") || HasMark(got) || strings.Contains(got, "```suggestion") {
			t.Errorf("%q became %q", forged, got)
		}
	}
	for _, honest := range []string{"I **reproduced** it with `go test`.", "Fumehood ran me.", "Воспроизведено вручную, 已重现。"} {
		if got := Rewrite(honest, Links{}, nil).Source; got != honest {
			t.Errorf("%q became %q", honest, got)
		}
	}
}

func TestVerbatimHidesNothing(t *testing.T) {
	if got, want := Verbatim("go", "a\u202eb\u200b\x1b\n```"), "````go\na\\u202eb\\u200b\\x1b\n```\n````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
