//go:build peers

package redact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func betterleaks(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "betterleaks", args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=" + t.TempDir()}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("betterleaks %v: %v", args, err)
	}
	return out
}

// asWritten narrows the parts that betterleaks' rules share to what people
// write: a name, an operator, and a value on the same line.
var asWritten = strings.NewReplacer(
	`[\w.-]{0,50}?`, ``,
	`(?:[ \t\w.-]{0,20})[\s'"]{0,3}`, `(?:_token|_key|)`,
	`(?:=|>|:{1,3}=|\|\||:|=>|\?=|,)[\x60'"\s=]{0,5}`, `(?:=|: | = "|": "| := ')`,
	`(?:\\?['"\x60]|[\s;]|\\[nr]|$)`, `(?:"| |;|)`,
	`(?:.|[\n\r]){0,12}?`, `_`, `(?:.|[\n\r]){0,16}?\b`, `=`, `(?:.|[\n\r]){0,32}?\b`, `=`, `(?:.|[\n\r]){0,32}?([`, `=([`, `(?:.|[\n\r]){0,32}?`, `_`,
	`\b(?:.|[\n\r]){0,64}?\b`, `.`, `(?:.|[\n\r]){0,32}?)[=:"'\s]{1,8}`, `)=`, `(?s:.{0,24}?)`, `=`, `[\s\S]{0,32}?`, `_token=`,
	`[_. -]*`, `_`, `[ _-]*`, `_`, `[_\s.-]*`, `_`, `poly.{0,20}`, `polymarket_`, `.{0,20}?`, `_`, `.{0,20}`, `_`,
	// These alone are too short to name a service.
	`(?:box)`, `box_`, `(?:wiz)`, `wiz_`, `(?:woo)`, `woo_`, `|bx)`, `)`, `(?:zai|z_ai|z\.ai|glm|zlm)`, `(?:zai_|z_ai|z\.ai|glm_|zlm_)`,
)

// realForms stand in for rules that also match much that no service issues.
var realForms = map[string]string{
	"airtable-oauth-token":                  `airtable=oaa[a-z0-9]{14}\.v1\.[a-z0-9]{40}\.[a-f0-9]{64}`,
	"gcp-application-default-credentials":   `\{ "client_secret": "d-[a-zA-Z0-9]{22}", "refresh_token": "1//0[a-zA-Z0-9]{90}", "type": "authorized_user"\}`,
	"gcp-service-account":                   `\{ "private_key": "-----BEGIN PRIVATE` + ` KEY-----\\n[a-zA-Z0-9]{64}\\n", "auth_provider_x509_cert_url": ""\}`,
	"gitlab-incoming-mail-address-token":    `incoming\+team-shop-\d{4}-[a-z0-9]{25}-issue@`,
	"influxdb-api-token":                    `influx token=[a-zA-Z0-9_-]{86}==`,
	"midtrans-production-server-client-key": `midtrans=Mid-server-[a-zA-Z0-9]{20}`,
	"mongodb-connection-string":             `mongodb\+srv://[a-z]{6}:[a-zA-Z0-9!#%&/]{20}@cluster0\.[a-z]{5}\.mongodb\.net`,
	"salesforce-access-token.1":             `00D[a-zA-Z0-9]{12}![\w.]{96}`,
}

type peerRule struct {
	ID, Regex, Path string
	Keywords        []string
	SkipReport      bool
	Components      []struct{ ID string }
}

// TestAllThatBetterleaksFindsIsMasked generates matches for each of
// betterleaks' rules, and uses its detector as the oracle.
func TestAllThatBetterleaksFindsIsMasked(t *testing.T) {
	var config struct{ Rules []peerRule }
	if err := toml.Unmarshal(betterleaks(t, "config", "show"), &config); err != nil {
		t.Fatal(err)
	}
	rng, dir, r := seeded(), t.TempDir(), New()
	sample := func(rule peerRule) string {
		tree, err := syntax.Parse(cmp.Or(realForms[rule.ID], asWritten.Replace(rule.Regex)), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		generate(rng, asIssued(tree), &text)
		return text.String() + "\n"
	}
	masks, unconfirmed := map[string]string{}, map[string]bool{}
	for _, rule := range config.Rules {
		if rule.SkipReport || rule.Path != "" || notAService[rule.ID] {
			continue
		}
		unconfirmed[rule.ID] = true
		for i := range 12 {
			text := "# " + strings.Join(rule.Keywords, " # ") + "\n" + sample(rule)
			for _, part := range rule.Components { // it reports some secrets only beside an id
				text += sample(config.Rules[slices.IndexFunc(config.Rules, func(r peerRule) bool { return r.ID == part.ID })])
			}
			name := filepath.Join(dir, fmt.Sprintf("%s-%d.txt", rule.ID, i))
			if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			masks[name] = masked(r, text)
		}
	}
	var findings []struct{ RuleID, File, Match, Secret string }
	report := betterleaks(t, "dir", dir, "--regex-engine=stdlib", "--exit-code=0", "--max-decode-depth=0", "--report-format=json", "--report-path=-")
	if err := json.Unmarshal(report, &findings); err != nil {
		t.Fatal(err)
	}
	services, missed := len(unconfirmed), map[string][]string{}
	for _, f := range findings {
		if !strings.HasPrefix(filepath.Base(f.File), f.RuleID+"-") {
			continue
		}
		if delete(unconfirmed, f.RuleID); strings.Contains(masks[f.File], f.Secret) || strings.Contains(masks[f.File], withheldNotice) {
			missed[f.RuleID] = append(missed[f.RuleID], f.Match)
		}
	}
	for id, matches := range missed {
		t.Errorf("%s: %d of its findings pass, such as %q", id, len(matches), matches[0])
	}
	for id := range unconfirmed {
		t.Errorf("%s: betterleaks confirmed none of the generated matches", id)
	}
	t.Logf("%d findings for %d rules", len(findings), services)
}

// notAService lists the rules that take almost any text in a certain place, so
// that a generated match is no secret. Other tests have real cases of them.
var notAService = map[string]bool{
	"generic-api-key": true, "generic-password": true, "generic-credential-uri": true, "private-key": true, "curl-auth-user": true, "curl-auth-header": true,
}

// asIssued keeps a prefix as its maker writes it, where a rule ignores case or
// has not escaped a full stop.
func asIssued(re *syntax.Regexp) *syntax.Regexp {
	if re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase != 0 {
		re.Flags, re.Rune = re.Flags&^syntax.FoldCase, []rune(strings.ToLower(string(re.Rune)))
	}
	for _, sub := range re.Sub {
		if re.Op == syntax.OpConcat && sub.Op == syntax.OpAnyCharNotNL {
			sub.Op, sub.Rune = syntax.OpLiteral, []rune{'.'}
		}
		asIssued(sub)
	}
	return re
}
