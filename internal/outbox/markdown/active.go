package markdown

import (
	"regexp"
	"strings"
	"sync"
)

// Forges find mentions, references and addresses in the rendered text, where
// escapes are gone; only code is exempt. "#12" alone stays in this repository.
var activeWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`@.|.@|://|www\.`,
		`[\w./-]#\d|/(?:issues|pulls?|discussions)/\d`,
		`/[\w.-]+!\d`, // Gitea's reference to a pull request
		`\[\[`,        // its short link, which may be an image
		`:(?:git|gitea|gitlab|github|gogs|codeberg|forgejo):`, // its emoji that are images
	}, "|"))
})

// On Gitea, "fixes #12" in a comment closes that issue when the pull request is merged.
var closingReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:clos|fix|resolv|reopen)[a-z]{0,2}:? [(\[]?[#!]\d`)
})

// isActive reports whether a forge would act on word, which follows before.
func isActive(before, word string) bool {
	if !strings.ContainsAny(word, "@/.#![:") {
		return false
	}
	return activeWord().MatchString(word) || closingReference().MatchString(before[max(0, len(before)-len("reopened: ")):]+word)
}
