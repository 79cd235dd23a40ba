package policy

// workspaceJob is the value of workspace for an overlay that lasts for a job.
const workspaceJob = "job"

func workspaceSetting(s Setting) Setting {
	s = choice(s, func(p *Policy) *string { return &p.Workspace }, WorkspaceReadOnly, WorkspaceOverlay, workspaceJob)
	assign := s.assign
	s.assign = func(p *Policy, item string) error {
		if p.Carry = canonical(item) == workspaceJob; p.Carry {
			item = WorkspaceOverlay
		}
		return assign(p, item)
	}
	return s
}

// AllMayChange reports whether a step may change the snapshot's files, as
// installers and generators do. In a job's overlay it may, unless writable says which.
func (p *Policy) AllMayChange() bool {
	return p.Carry && !p.Asked("writable") && !p.ceiling.has("writable")
}
