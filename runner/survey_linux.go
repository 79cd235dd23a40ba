package runner

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// survey is what has been found out about the host, for one sandbox or a line of spares.
type survey struct {
	settings func() []string // of the system directories

	mu    sync.Mutex
	begun map[string]*viewBuilder // by request
}

func newSurvey() *survey {
	return &survey{settings: sync.OnceValue(systemSettings), begun: map[string]*viewBuilder{}}
}

// A hostRequest is all that the first, slow part of a view is made from.
type hostRequest struct {
	tree, toolCache, path string
	hidden                []string // real paths
}

// hostRequest leaves out a tree that is hidden anyway, so that the part can be
// made before the tree is.
func (c Config) hostRequest(tree string) hostRequest {
	r := newResolver()
	request := hostRequest{tree, c.ToolCache, c.Path, r.realPaths(c.Hide)}
	overlaps := func(cache string) bool { return osutil.Within(tree, cache) || osutil.Within(cache, tree) }
	if osutil.WithinAny(tree, request.hidden) && !slices.ContainsFunc(r.realPaths([]string{c.ToolCache}), overlaps) {
		request.tree = ""
	}
	return request
}

// view returns what a sandbox is to see of the host.
func (s *survey) view(c Config) (wire.View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.begin(c.hostRequest(c.Workspace.config.Tree))
	if err != nil {
		return wire.View{}, err
	}
	return b.finish(c, s.settings())
}

// begin is beginView, once for each request. The caller holds mu.
func (s *survey) begin(request hostRequest) (_ *viewBuilder, err error) {
	key := fmt.Sprintf("%q", request)
	if s.begun[key] == nil {
		s.begun[key], err = beginView(request)
	}
	return s.begun[key], err
}
