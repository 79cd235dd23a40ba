package plan

// IsStep reports whether what runs is a workflow's step, a script or an Action,
// which may speak to the runner.
func (p *Plan) IsStep() bool { return p.Mode == Step || p.Policy.Action != "" }
