package markdown

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/hosts"
)

// Links says which links stay live. The zero value allows none.
type Links struct {
	Repository string   // such as https://github.com/octo/demo
	Hosts      []string // HOST or *.HOST, for https
}

const maxURL = 2000

// live returns target in a form that every parser and browser reads alike, if
// it may be a link.
func (l Links) live(target string) (string, bool) {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" || u.User != nil || len(target) > maxURL || strings.Contains(target+u.Path, `\`) ||
		strings.Contains(target, "&") && strings.Contains(target, ";") { // parsers differ on entities in links
		return "", false
	}
	host, segments := strings.ToLower(u.Host), strings.Split(strings.ToLower(u.Path), "/")
	if slices.Contains(segments, "..") || strings.ContainsFunc(host, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(".-:", r) }) {
		return "", false
	}
	named, err := hosts.Of(u)
	allowed := err == nil && u.Scheme == "https" && slices.ContainsFunc(l.Hosts, func(pattern string) bool { return hosts.Covers(pattern, named) })
	if home, err := url.Parse(strings.ToLower(l.Repository)); err == nil && strings.TrimPrefix(named.Name, "www.") == home.Hostname() {
		has := func(names ...string) bool {
			return slices.ContainsFunc(segments[:min(len(segments), 4)], func(s string) bool { return slices.Contains(names, s) })
		}
		inside := u.Scheme == home.Scheme && strings.TrimPrefix(host, "www.") == home.Host && strings.HasPrefix(strings.Join(segments, "/")+"/", strings.TrimSuffix(home.Path, "/")+"/")
		// Elsewhere on GitHub, a link to a thread leaves a backlink in it; an asset is embedded as a video.
		allowed = (inside || allowed && !has("issues", "pull", "pulls", "discussions", "commit")) && !has("assets")
	}
	if !allowed {
		return "", false
	}
	var out strings.Builder
	for _, c := range []byte(target) {
		if isAlphanumeric(rune(c)) || strings.IndexByte("-._~:/?#@!&+,;=%", c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String(), true
}
