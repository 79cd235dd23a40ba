package redact

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestNotEveryKeyIsASecret(t *testing.T) {
	drawn := random(seeded(), 24)
	for variable, secret := range map[string]bool{
		"JIRA_PROJECT_KEY=PLATFORM": false, "SONAR_PROJECT_KEY=acme-corp_webshop-api": false, "ISSUE_KEY=WEB-12345": false,
		"S3_KEY=builds/2026/App.tar.gz": false, "sonar.projectKey=com.acme:WebShop": false, "STATE_KEY=prod/network.tfstate": false,
		"POSTHOG_PROJECT_KEY=" + drawn: true, "S3_KEY=" + drawn: true, "TEAM_KEY=0f3a9c1e-77b2-4d0a-9e51-c2a8b6d4e013": true,
		"BACKUP_KEY=correct-horse-battery": true, "SECRET_PROJECT_KEY=acme-corp_webshop-api": true, "PROJECT_API_KEY=acme-corp_webshop-api": true,
	} {
		if got := len(New().AddEnviron([]string{variable})) > 0; got != secret {
			t.Errorf("%s is taken for a secret: %v", variable, got)
		}
	}
}

func TestOnlyAGuessThatTheTextHoldsIsTolerated(t *testing.T) {
	rng := seeded()
	token, line, otherLine := "ghp_"+random(rng, 36), random(rng, 20), random(rng, 20)
	r := knowing(t, "declared-1st")
	r.AddEnviron([]string{
		"A_PASSWORD=postgres123", "B_PASSWORD=elsewhere123", "C_PASSWORD=declared-1st", "D_PASSWORD=declared-2nd", "E_PASSWORD=declared-3rd",
		"F_TOKEN=" + token, "G_SECRET=" + line + "\n" + otherLine, "H_DSN=mysql://u:mariadb123@h/d", "I_PASSWORD=encoded-123",
	})
	_ = r.AddSecret("D", "declared-2nd")
	public := strings.Join([]string{"postgres123", "declared-1st", "declared-2nd", "declared-3rd", token, line, "mysql://u:mariadb123@h/d", b64("encoded-123")}, " ")
	if err := r.Tolerate(func(scan func(io.Reader) error) error { return scan(strings.NewReader(public)) }); err != nil {
		t.Fatal(err)
	}
	_ = r.AddSecret("E", "declared-3rd")
	for text, stops := range map[string]bool{
		"postgres123": false, b64("postgres123"): false, line: false, "mysql://u:mariadb123@h/d": false, "encoded-123": false,
		"elsewhere123": true, "declared-1st": true, "declared-2nd": true, "declared-3rd": true, token: true, otherLine: true,
	} {
		clean, all := r.Redact(text)
		known, _ := r.KnownOnly().Scan(strings.NewReader(text))
		if len(known) > 0 != stops || slices.ContainsFunc(all, func(f Finding) bool { return f.Known }) != stops || !strings.Contains(clean.String(), "[REDACTED:") {
			t.Errorf("%s became %s, with the findings %v and %v", text, clean, all, known)
		}
	}
	if _, found := r.Redact("it says postgres123"); len(found) > 0 {
		t.Errorf("a tolerated value is reported: %v", found)
	}
}
