package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
)

// findBoundary settles where the pull request's files begin, before any other
// path is used.
func findBoundary(ctx context.Context, p *policy.Policy, guess bool) (*trust.Boundary, error) {
	b, err := checkout.FindBoundary(ctx, p.Dir, guess)
	if err != nil {
		return nil, p.Blame("dir", err)
	}
	return b, b.CheckEnvironment()
}

// checkPaths holds the settings that name a place on the host to the boundary
// and the ceiling. Those that name a file to read are held when it is read.
func checkPaths(p *policy.Policy, b *trust.Boundary) error {
	if err := p.MayShow(b.Dir); err != nil {
		return p.Blame("dir", err)
	}
	// As a plain directory, the runner's own would go into the snapshot whole.
	for _, private := range actions.PrivatePaths() {
		if info, err := os.Lstat(private); err == nil && !info.IsDir() && trust.Within(trust.Real(private), b.Dir) {
			return p.Blame("dir", fmt.Errorf("%s holds the runner's own %s; name a checkout", b.Dir, filepath.Base(private)))
		}
	}
	if p.Store != "" {
		if err := b.Locate(p.Store).CheckUncommitted(); err != nil {
			return p.Blame("store", err)
		}
	}
	for _, dir := range p.ExportPath {
		if err := b.Locate(dir).Check(); err != nil {
			return p.Blame("export-path", err)
		}
	}
	return nil
}

// findApprover returns the approver's command, if the pull request could have
// written no part of it.
func findApprover(p *policy.Policy, b *trust.Boundary) ([]string, error) {
	if len(p.Approver) == 0 {
		return nil, nil
	}
	program, err := b.LookPath(p.Approver[0])
	if err != nil {
		return nil, p.Blame("approver", fmt.Errorf("%w; name a program outside the checkout", err))
	}
	for _, word := range p.Approver[1:] {
		// Any word may be a script. The approver starts in "/", so a relative
		// one is meant for the checkout only if it exists there.
		if _, err := os.Lstat(word); b.Mentions(word) || b.Mentions("/"+word) || (err == nil && b.Locate(word).Untrusted()) {
			return nil, p.Blame("approver", fmt.Errorf("%s is inside the checkout, where a pull request can change it; keep the approver elsewhere", word))
		}
	}
	return append([]string{program}, p.Approver[1:]...), nil
}

// searchPath returns the directories of PATH that a sandbox may be shown, and
// those that the ceiling withholds.
func searchPath(p *policy.Policy, b *trust.Boundary) (shown string, withheld []string) {
	dirs := slices.DeleteFunc(filepath.SplitList(b.SearchPath(os.Getenv("PATH"))), func(dir string) bool {
		if _, err := os.Stat(dir); err == nil && p.MayShow(dir) != nil {
			withheld = append(withheld, dir)
			return true
		}
		return false
	})
	return strings.Join(dirs, string(filepath.ListSeparator)), withheld
}
