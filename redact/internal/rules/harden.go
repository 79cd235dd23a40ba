package rules

import (
	"slices"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// The ids of gitleaks' rules that get special treatment.
const (
	// PrivateKey is found line by line, so that no key is held back or missed
	// for want of its last line.
	PrivateKey = "private-key"

	genericKey    = "generic-api-key"
	genericSecret = "generic-secret"
	vaultToken    = "vault-service-token"
	curlHeader    = "curl-auth-header"
	curlUser      = "curl-auth-user"
)

const (
	strictEnd = `(?:[\x60'"\s;]|\\[nr]|$)` // lets a key before a comma or bracket through
	anyEnd    = `(?:[^\w-]|$)`
	curlFlag  = `[ \t\n\r](?:-`
)

// leadingKeywords replace those that come late in a rule's match, by when the
// line in which it began may have been passed on.
var leadingKeywords = map[string][]string{
	"kubernetes-secret-yaml":      {"kind:", "data:"},
	"lob-api-key":                 {"lob"},
	"lob-pub-api-key":             {"lob"},
	"new-relic-browser-api-token": {"new-relic", "newrelic", "new_relic"},
	"new-relic-insert-key":        {"new-relic", "newrelic", "new_relic"},
	"new-relic-user-api-key":      {"new-relic", "newrelic", "new_relic"},
	"typeform-api-token":          {"typeform"},
}

// harden changes gitleaks' rules where they miss secrets or take too long.
func harden(f *file) {
	f.Rules = slices.DeleteFunc(f.Rules, func(s source) bool { return s.ID == PrivateKey })
	for i := range f.Rules {
		s := &f.Rules[i]
		if keywords, ok := leadingKeywords[s.ID]; ok {
			s.Keywords = keywords
		}
		if strings.Contains(s.Regex, namePrefix) && s.Path == "" {
			s.Kind = byName
		}
		switch s.ID {
		case genericKey: // generic-secret takes the other endings, with a stricter test
			for _, a := range s.Allowlists {
				for i := range a.Regexes { // quadratic, and a search needs no such prefix
					a.Regexes[i] = strings.Replace(a.Regexes[i], `|[a-z0-9-]*?api`, `|api`, 1)
				}
			}
		case curlHeader, curlUser:
			// Start at the flag. From each "curl", the rule would search five lines.
			if at := strings.Index(s.Regex, curlFlag); at >= 0 {
				s.Regex = `(?:^|[ \t\r])(?:-` + s.Regex[at+len(curlFlag):]
				s.Keywords = map[string][]string{curlHeader: {"-h"}, curlUser: {"-u"}}[s.ID]
			}
		case vaultToken: // its old form, "s." and 24 characters, is also a method call
			s.Regex = strings.ReplaceAll(s.Regex, strictEnd, `(?:[^\w(-]|$)`)
		case "microsoft-teams-webhook", "jwt-base64": // their first group is a fraction of the secret
			s.SecretGroup = pattern.WholeMatch
		default:
			s.Regex = strings.ReplaceAll(s.Regex, strictEnd, anyEnd)
		}
	}
	if f.AllowList != nil {
		f.AllowList.Paths = nil
		for i, expression := range f.AllowList.Regexes {
			if expression == `(?i)^true|false|null$` { // it excuses whatever contains "false"
				f.AllowList.Regexes[i] = `(?i)^(?:true|false|null)$`
			}
		}
	}
}
