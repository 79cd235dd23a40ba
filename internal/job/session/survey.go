package session

import (
	"os"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/toolchain"
	"github.com/fumehood/fumehood/runner"
)

// Survey is a search for the host's tools that is under way. It needs no
// snapshot, and so runs while the subject is taken.
type Survey struct{ wait func() (*host, error) }

// host is what a survey finds.
type host struct {
	toolCache string
	path      toolchain.Path
}

// StartSurvey starts one in the background.
func StartSurvey(rec *record.Record, p *plan.Plan, task plan.Task) Survey {
	work, err := p.WorkDir()
	return Survey{record.Go(func() (*host, error) {
		if err != nil {
			return nil, err
		}
		h := &host{toolCache: toolCache(p)}
		h.path = toolchain.ReadPath(toolchain.Host{
			Environ: os.Environ(), Boundary: p.Boundary, Dir: p.Boundary.Dir, MayShow: p.Policy.MayShow,
			Private: actions.PrivatePaths(), ToolCache: h.toolCache, Isolation: runner.Isolation(p.Policy.Isolation), ForAgent: task.Agent != nil,
		})
		if p.Spare != nil {
			p.Spare.Survey(runner.Config{Path: h.path.Shown(), ToolCache: h.toolCache, Hide: hidden(rec, p, work)})
		}
		return h, nil
	})}
}

// hidden lists what no sandbox may see.
func hidden(rec *record.Record, p *plan.Plan, workDir string) []string {
	return slices.Concat(actions.PrivatePaths(), p.Boundary.Roots(), []string{workDir, p.Policy.Store, rec.Dir()})
}
