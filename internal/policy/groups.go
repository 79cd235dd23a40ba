package policy

import "strings"

// A Group is the settings for one task.
type Group struct {
	Title string
	Names []string
}

// Groups lists every setting for a reader, the common ones first.
func Groups() []Group {
	group := func(title, names string) Group { return Group{title, strings.Fields(names)} }
	return []Group{
		group("Common settings", "agent model instructions setup setup-host prove fail-on policy timeout"),
		group("What is reviewed", "dir pr base path ignore-path skip outsiders forge"),
		group("The reviewer", "prompt prompt-file agent-arg action with tools"),
		group("What is posted", "publish check on-failure comment-key allow-link out"),
		group("Files and variables inside", "workspace writable scratch include read cache env store"),
		group("What can be reached", "provider scope allow-host credential setup-credential unsafe-allow-host"),
		group("Secrets and alerts", "secret-env rules on-secret on-alert"),
		group("Which programs may start", "allow-exec deny-exec ask-exec approver"),
		group("Limits", "max-requests max-tokens max-memory max-procs max-disk max-output"),
		group("The kind of sandbox", "isolation vm-kernel vm-accel allow-listen unsafe-without-landlock"),
		group("Wrapped steps", "keep export-env export-path"),
	}
}
