package redact

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/fumehood/fumehood/redact/internal/pattern"
	"github.com/fumehood/fumehood/redact/internal/rules"
)

// detector is gitleaks', loaded without the global state that its own loader changes.
var detector = sync.OnceValues(func() (*detect.Detector, error) {
	var parsed config.ViperConfig
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &parsed); err != nil {
		return nil, err
	}
	cfg, err := parsed.Translate()
	if err != nil {
		return nil, err
	}
	d := detect.NewDetector(cfg)
	d.IgnoreGitleaksAllow, d.MaxDecodeDepth = true, 2
	return d, nil
})

// CrossCheck runs gitleaks' own detector over redacted text, as a second opinion
// before publishing. It leaves out what a Redactor passes on purpose. If ctx
// ends first, it returns an error: the text is unchecked.
func CrossCheck(ctx context.Context, text string) ([]Finding, error) {
	d, err := detector()
	if err != nil {
		return nil, err
	}
	done := make(chan []Finding, 1)
	go func() {
		var findings []Finding
		for _, f := range d.DetectContext(ctx, detect.Fragment{Raw: text}) { //nolint:staticcheck // the only type that it takes
			if !isWaived(f) {
				findings = append(findings, Finding{Rule: f.RuleID, Line: f.StartLine + 1, Column: f.StartColumn})
			}
		}
		done <- findings
	}()
	select {
	case findings := <-done:
		if ctx.Err() == nil {
			return findings, nil
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("gitleaks did not finish checking the text: %w", ctx.Err())
}

// isWaived reports whether a finding of gitleaks' is a deliberate exception.
func isWaived(f report.Finding) bool {
	if f.RuleID == rules.PrivateKey { // it takes any text between two such lines for a key
		hasBody, block := false, keyBlock{open: true}
		body, _ := keyHeaderEnd([]byte(f.Secret), 0)
		block.read([]byte(f.Secret), body, func(int, int) { hasBody = true })
		return !hasBody
	}
	index := slices.IndexFunc(rules.Builtin(), func(r *rules.Rule) bool { return r.ID == f.RuleID })
	if index < 0 {
		return false
	}
	rule := rules.Builtin()[index]
	before, _, found := strings.Cut(f.Line, f.Secret)
	if !found { // it was encoded
		before, _, _ = strings.Cut(f.Match, f.Secret)
	}
	line := strings.ToLower(f.Line + f.Match)
	if rule.Compiled().Offsets == nil && !slices.ContainsFunc(rule.Keywords, func(k string) bool { return strings.Contains(line, k) }) {
		return true
	}
	return rule.Waives(&pattern.Machine{Budget: 1 << 20}, []byte(before), []byte(f.Secret))
}
