package job

import "github.com/fumehood/fumehood/internal/publish"

// withSetupFailure tells the review's readers if the agent may have had nothing to build with.
func (d draft) withSetupFailure(why string) draft {
	if why != "" {
		said := publish.Statement{Text: "The set-up failed, so the reviewer may not have been able to build or test the change:", Names: []string{why}}
		d.Statements = append([]publish.Statement{said}, d.Statements...)
	}
	return d
}
