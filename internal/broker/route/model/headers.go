package model

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/signer"
)

// Sign adds the operator's headers and the credential. The headers come first,
// for a signature to cover them, and prevail, as they do in the makers' clients.
func (m *route) Sign(r *http.Request, body string) error {
	own := m.header.Clone()
	if own.Get("Anthropic-Beta") != "" { // a list, to which the client adds
		betas := strings.FieldsFunc(strings.Join(slices.Concat(r.Header["Anthropic-Beta"], own["Anthropic-Beta"]), ","), func(r rune) bool { return r == ',' || r == ' ' })
		own.Set("Anthropic-Beta", strings.Join(slices.Compact(slices.Sorted(slices.Values(betas))), ","))
	}
	maps.Copy(r.Header, own)
	err := m.credential.Sign(r, body)
	if err != nil && r.Context().Err() == nil {
		m.report(fmt.Sprintf("provider %s: %v", m.name, err))
	}
	maps.Copy(r.Header, own)
	return err
}

// headerVariables gives, for each header, the variables that may hold its value.
type headerVariables map[string][]string

func addHeaders(env signer.Environment, header http.Header, from headerVariables) error {
	for name, variables := range from {
		v, err := env.Optional(signer.Form{Pattern: `[!-~]+`, Example: "one id, without spaces"}, variables...)
		if err != nil {
			return err
		} else if v.IsSet() {
			header.Set(name, v.Value)
		}
	}
	return nil
}

// withCustomHeaders returns header and those that a maker's clients would take
// from the environment. It makes known the credentials among them.
func withCustomHeaders(env signer.Environment, of maker, header http.Header) (all http.Header, err error) {
	v := env.First(map[maker][]string{ofAnthropic: {"ANTHROPIC_CUSTOM_HEADERS"}, ofOpenAI: {"OPENAI_CUSTOM_HEADERS"}, ofGoogle: {"GEMINI_CLI_CUSTOM_HEADERS"}}[of]...)
	if !v.IsSet() {
		return header, nil
	}
	if of == ofGoogle { // which parts them by commas
		v.Value = regexp.MustCompile(`,\s*([\w-]+\s*:)`).ReplaceAllString(v.Value, "\n$1")
	}
	all = http.Header{}
	maps.Copy(all, header)
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(v.Value), "\n") {
		name, value, found := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
		for _, secret := range credentialsIn(name, value) {
			if isDummy := len(secret) < 16 && strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz-_") == ""; !isDummy {
				env.Learn(v.Name, secret)
			}
		}
		switch {
		case name == "" && !found:
		case !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			err = cmp.Or(err, fmt.Errorf(`%s: entry %d is not of the form "Name: value"`, v.Name, i+1))
		case broker.IsHopHeader(name) || name == "Host" || strings.HasPrefix(name, "Content-"):
			err = cmp.Or(err, fmt.Errorf("%s: entry %d sets a header of the connection or the body, which is the broker's to set", v.Name, i+1))
		case name == "Anthropic-Beta":
			all[name] = append(slices.Clip(all[name]), value)
		case value != "": // a workflow's unset variable leaves it empty
			all.Set(name, value)
		}
	}
	return all, err
}

// credentialsIn returns what is secret in a header. A known secret stops a run
// whose files hold it, so a team's name or a commit's id must not become one.
func credentialsIn(name, value string) []string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' })
	if len(words) == 0 || value == "" {
		return nil
	}
	among := func(list string) func(string) bool {
		return func(word string) bool { return slices.Contains(strings.Fields(list), word) }
	}
	switch scheme, rest, _ := strings.Cut(value, " "); strings.ToLower(scheme) {
	case "basic":
		if pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(rest)); err == nil {
			user, password, _ := strings.Cut(string(pair), ":")
			return []string{rest, cmp.Or(password, user)}
		}
	case "bearer", "token", "apikey", "api-key":
		return []string{cmp.Or(rest, value)}
	}
	switch last := words[len(words)-1]; {
	case among("id organization project version beta name sha commit ref branch repo repository url trace traceparent")(last):
		return nil
	case slices.ContainsFunc(words, among("key apikey token auth authorization authentication secret password cookie credential credentials signature jwt assertion")):
		return append(randomWords(value), value)
	}
	return randomWords(value)
}

// randomWords returns the words of a value that look like keys.
func randomWords(value string) []string {
	words := regexp.MustCompile(`[\w.~+/-]{16,}=*`).FindAllString(value, -1)
	return slices.DeleteFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "//") || !slices.ContainsFunc(regexp.MustCompile(`[[:alnum:]]{16,}`).FindAllString(word, -1), func(run string) bool {
			isCommit := len(word) == 40 && strings.Trim(word, "0123456789abcdef") == ""
			return !isCommit && (len(run) >= 24 || strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != "")
		})
	})
}
