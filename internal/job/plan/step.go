package plan

// IsStep reports whether what runs is a workflow's step, which may speak to the runner.
func (p *Plan) IsStep() bool { return p.Mode == Step }
