package redact

import (
	"context"
	"fmt"
	"sync"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

var detector = sync.OnceValues(func() (*detect.Detector, error) {
	cfg, err := gitleaksConfig([]byte(config.DefaultConfig))
	if err != nil {
		return nil, err
	}
	d := detect.NewDetector(cfg)
	d.IgnoreGitleaksAllow, d.MaxDecodeDepth = true, 2
	return d, nil
})

// CrossCheck runs gitleaks' own detector over text, as a second opinion before
// publishing. If ctx ends first, it returns an error: the text is unchecked.
func CrossCheck(ctx context.Context, text string) ([]Finding, error) {
	d, err := detector()
	if err != nil {
		return nil, err
	}
	done := make(chan []Finding, 1)
	go func() {
		var findings []Finding
		for _, f := range d.DetectContext(ctx, detect.Fragment{Raw: text}) {
			findings = append(findings, Finding{Rule: f.RuleID, Line: f.StartLine + 1, Column: f.StartColumn})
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
