package runner

import (
	"fmt"
	"strings"
)

// SetupError reports that no sandbox could be built. The command has not run.
type SetupError struct {
	Attempts []Attempt
}

// Attempt is a tier that was tried, and why it failed.
type Attempt struct {
	Isolation Isolation
	Err       error
}

// Error gives each tier's cause.
func (e *SetupError) Error() string {
	var causes []string
	for _, a := range e.Attempts {
		causes = append(causes, fmt.Sprintf("%s: %v", a.Isolation, a.Err))
	}
	return "no sandbox could be built (" + strings.Join(causes, "; ") + ")"
}
