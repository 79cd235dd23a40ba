package policy

import (
	"strings"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/units"
)

// Setting describes one setting: a flag, an Action input and a policy key, all
// of the same name.
type Setting struct {
	Name    string
	Short   string // a one-letter flag, if any
	Arg     string // what the help calls the value; empty for a switch
	Help    string
	Default string // in words; empty means none
	List    bool
	Path    bool // its items are paths on the host

	initial  []string               // the default, as items
	words    bool                   // no item holds a comma or space, so these separate items too
	verbatim bool                   // the value is text, kept with its lines and spaces
	isPath   func(item string) bool // for a single value that may be a path on the host
	assign   func(p *Policy, item string) error
	bound    bound // nil: has no place in a ceiling
}

// EnvName returns the setting's name as part of a variable's: ALLOW_HOST.
func (s Setting) EnvName() string {
	return strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// Settings lists every setting, in the order in which they are applied. See also [Groups].
func Settings() []Setting { return settings() }

var settings = sync.OnceValue(func() []Setting {
	return []Setting{
		// "dir" comes first: the paths of a policy file are relative to it.
		{Name: "dir", Short: "C", Arg: "DIR", Help: "The checkout", Default: "the current directory", Path: true,
			assign: one(text, func(p *Policy) *string { return &p.Dir })},
		{Name: "policy", Arg: "FILE", Help: "A YAML file of these settings; on a pull request it is read from the trusted commit if it lies inside the checkout", Path: true,
			assign: one(text, func(p *Policy) *string { return &p.File })},
		{Name: "pr", Arg: "NUMBER", Help: "The pull request's number", Default: "from the event",
			assign: one(pullNumber, func(p *Policy) *int { return &p.PR })},
		{Name: "forge", Arg: "github|gitea", Help: "The service that hosts the pull request; gitea also stands for Forgejo", Default: "from the runner's variables",
			assign: one(oneOf("github", "gitea"), func(p *Policy) *string { return &p.Forge })},
		choice(Setting{Name: "outsiders", Help: "Which pull requests from forks to review on events that hold secrets", Default: OutsidersLabel},
			func(p *Policy) *string { return &p.Outsiders }, OutsidersLabel, OutsidersAll),
		{Name: "base", Arg: "REVISION", Help: "Without a pull request, the branch, tag or commit that the change is compared with", Default: "the default branch",
			assign: one(text, func(p *Policy) *string { return &p.Base })},
		{Name: "path", Arg: "GLOB", Help: "The changed files to review", Default: "all", List: true,
			assign: many(treeGlob, func(p *Policy) *[]string { return &p.Paths })},
		{Name: "ignore-path", Arg: "GLOB", Help: "Changed files to leave out of the review", List: true,
			assign: many(treeGlob, func(p *Policy) *[]string { return &p.IgnorePaths })},
		{Name: "store", Arg: "DIR", Help: "A snapshot store that is kept between runs", Default: "one for each run", Path: true, bound: fallback,
			assign: one(text, func(p *Policy) *string { return &p.Store })},
		{Name: "out", Arg: "DIR", Help: "The result directory; it must be new or empty", Default: "a new temporary one", Path: true,
			assign: one(text, func(p *Policy) *string { return &p.Out })},

		{Name: "agent", Arg: "claude|codex|gemini|copilot|opencode", Help: "Run this agent's CLI instead of a command", bound: within(sameWord),
			assign: one(lowerCase, func(p *Policy) *string { return &p.Agent })},
		{Name: "model", Arg: "NAME", Help: "The agent's model", Default: "the agent's own choice",
			assign: one(text, func(p *Policy) *string { return &p.Model })},
		{Name: "prompt", Arg: "TEXT", Help: "What the agent is asked", Default: "a review prompt", verbatim: true,
			assign: one(text, func(p *Policy) *string { return &p.Prompt })},
		{Name: "prompt-file", Arg: "FILE", Help: "A file that holds the prompt", Path: true,
			assign: one(text, func(p *Policy) *string { return &p.PromptFile })},
		{Name: "instructions", Arg: "TEXT", Help: "What is added to the prompt", verbatim: true,
			assign: one(text, func(p *Policy) *string { return &p.Instructions })},
		{Name: "agent-arg", Arg: "ARG", Help: "More arguments for the agent's CLI", List: true, bound: within(sameText),
			assign: many(text, func(p *Policy) *[]string { return &p.AgentArgs })},
		{Name: "action", Arg: "OWNER/REPO[/PATH]@REF|DIR", Help: "Run this JavaScript or composite Action instead of a command", isPath: namesDirectory, bound: within(sameText),
			assign: one(text, func(p *Policy) *string { return &p.Action })},
		{Name: "with", Arg: "NAME=VALUE", Help: "That Action's inputs; a token or key among them becomes a placeholder", List: true,
			assign: assignInput},
		{Name: "tools", Arg: "FILE", Help: "A YAML file of typed tools; the agent's own shell is then off", Path: true, bound: pinned,
			assign: one(text, func(p *Policy) *string { return &p.Tools })},

		{Name: "isolation", Arg: "auto|namespaces|sudo|landlock|vm", Help: "How the sandbox is built; auto tries namespaces, then sudo", Default: "auto", initial: []string{"auto"}, bound: isolationBound,
			assign: one(oneOf("auto", "namespaces", "sudo", "landlock", "vm"), func(p *Policy) *string { return &p.Isolation })},
		{Name: "unsafe-without-landlock", Help: "On a kernel without Landlock ABI 2, run with namespaces and seccomp alone, which is weaker", Default: "false", bound: ranked("false", "true"),
			assign: one(boolean, func(p *Policy) *bool { return &p.UnsafeWithoutLandlock })},
		{Name: "vm-kernel", Arg: "FILE", Help: "With isolation vm, the guest's kernel", Default: "the host's own", Path: true, bound: pinned,
			assign: one(text, func(p *Policy) *string { return &p.VMKernel })},
		choice(Setting{Name: "vm-accel", Help: "With isolation vm, tcg emulates the processor, which is for tests and no security boundary", Default: "kvm"},
			func(p *Policy) *string { return &p.VMAccel }, "kvm", VMEmulated),
		workspaceSetting(Setting{Name: "workspace", Help: "Whether the agent may create files in the workspace; job keeps them for later wrapped steps", Default: WorkspaceReadOnly}),
		{Name: "include", Arg: "GLOB", Help: "Untracked files to snapshot as well", List: true, bound: within(coversGlob),
			assign: many(treeGlob, func(p *Policy) *[]string { return &p.Include })},
		{Name: "writable", Arg: "GLOB", Help: "In an overlay, the snapshotted files that may change", List: true, bound: within(coversGlob),
			assign: many(treeGlob, func(p *Policy) *[]string { return &p.Writable })},
		{Name: "scratch", Arg: "DIR", Help: "Directories of the workspace that are writable and thrown away", List: true, bound: within(coversPath),
			assign: many(treePath, func(p *Policy) *[]string { return &p.Scratch })},
		{Name: "read", Arg: "PATH", Help: "More host paths to show read-only", Default: "the system directories and the tools on PATH", List: true, Path: true, bound: within(coversHostPath),
			assign: many(text, func(p *Policy) *[]string { return &p.Read })},
		{Name: "env", Arg: "NAME[=VALUE]", Help: "Variables to pass in; * in a name is a wildcard", Default: "a short harmless list", List: true, bound: within(coversVariable),
			assign: assignEnv},
		{Name: "allow-listen", Help: "In the landlock tier, let the agent start TCP servers, which other processes of the host can reach", Default: "false", bound: ranked("false", "true"),
			assign: one(boolean, func(p *Policy) *bool { return &p.AllowListen })},

		{Name: "setup", Arg: "SCRIPT", Help: "A bash script that installs dependencies before the agent starts, in a sandbox of its own; it makes overlay the default workspace", verbatim: true,
			assign: one(text, func(p *Policy) *string { return &p.Setup })},
		{Name: "setup-host", Arg: "HOST[:PORT]", Help: "Hosts that only the set-up may reach; * opens every public host", List: true, words: true, bound: within(coversSetupHost),
			assign: many(setupHost, func(p *Policy) *[]string { return &p.SetupHosts })},
		{Name: "setup-credential", Arg: "NAME=URL", Help: "Private registries that the set-up may read at NAME_URL; the token in NAME stays outside", List: true, bound: within(sameText),
			assign: many(credential, func(p *Policy) *[]Variable { return &p.SetupCredentials })},
		{Name: "cache", Arg: "go|npm|cargo|maven|PATH", Help: "Caches of the host's to show copy-on-write", List: true, bound: within(sameText),
			assign: many(cache, func(p *Policy) *[]string { return &p.Caches })},

		{Name: "secret-env", Arg: "NAME", Help: "Variables whose values are secrets, beside those recognised by name", List: true, words: true, bound: added,
			assign: many(variableName, func(p *Policy) *[]string { return &p.SecretEnv })},
		{Name: "rules", Arg: "FILE", Help: "More secret rules, in gitleaks' TOML", List: true, Path: true, bound: added,
			assign: many(text, func(p *Policy) *[]string { return &p.Rules })},
		choice(Setting{Name: "on-secret", Help: "What a secret in the review does; auto blocks on a known secret and masks a pattern match", Default: "auto"},
			func(p *Policy) *string { return &p.OnSecret }, "block", "auto", "redact"),
		choice(Setting{Name: "on-alert", Help: "Whether an alert blocks the run", Default: OnAlertWarn},
			func(p *Policy) *string { return &p.OnAlert }, OnAlertBlock, OnAlertWarn),

		{Name: "provider", Arg: "anthropic|openai|gemini|bedrock|vertex|azure", Help: "Model APIs that the agent may use; key and upstream come from the provider's usual variables", Default: "the agent's own", List: true, words: true, bound: within(sameWord),
			assign: many(oneOf("anthropic", "openai", "gemini", "bedrock", "vertex", "azure"), func(p *Policy) *[]string { return &p.Providers })},
		{Name: "credential", Arg: "NAME=URL", Help: "Other keyed APIs; the agent gets a placeholder in NAME and the address in NAME_URL", List: true, bound: within(sameText),
			assign: many(credential, func(p *Policy) *[]Variable { return &p.Credentials })},
		{Name: "allow-host", Arg: "HOST[:PORT]", Help: "Hosts that the agent may reach; *. is a wildcard, and the port is 443 unless named", List: true, words: true, bound: within(coversHost),
			assign: many(text, func(p *Policy) *[]string { return &p.AllowHosts })},
		{Name: "unsafe-allow-host", Arg: "HOST[:PORT]", Help: "Hosts of GitHub or the provider that the agent may reach directly, past the broker's rules", List: true, words: true, bound: within(coversHost),
			assign: many(text, func(p *Policy) *[]string { return &p.UnsafeHosts })},
		{Name: "scope", Arg: "PERMISSION:read", Help: "The agent's GitHub permissions on this repository, or none", Default: "contents:read, pull-requests:read", List: true, words: true,
			initial: []string{"contents:read", "pull-requests:read"}, bound: within(coversScope), assign: assignScope},

		{Name: "allow-exec", Arg: "RULE", Help: "The only programs that may start: a program, then optional argument globs", Default: "all", List: true, bound: allowExecBound,
			assign: many(execRule, func(p *Policy) *[][]string { return &p.AllowExec })},
		{Name: "deny-exec", Arg: "RULE", Help: "Programs that are refused", List: true, bound: added,
			assign: many(execRule, func(p *Policy) *[][]string { return &p.DenyExec })},
		{Name: "ask-exec", Arg: "RULE", Help: "Programs that wait for approval", List: true, bound: added,
			assign: many(execRule, func(p *Policy) *[][]string { return &p.AskExec })},
		{Name: "approver", Arg: "COMMAND", Help: "A command that gets each request for approval as JSON on its stdin, and approves with exit 0", Default: "the terminal; with none, deny", bound: pinned,
			assign: one(commandLine, func(p *Policy) *[]string { return &p.Approver })},

		limit(Setting{Name: "timeout", Arg: "DURATION", Help: "The longest that the command may run", Default: "30m", initial: []string{"30m"}},
			units.Duration, func(p *Policy) *time.Duration { return &p.Timeout }),
		limit(Setting{Name: "max-memory", Arg: "SIZE", Help: "The most memory that the sandbox may use", Default: "three quarters of the machine's"},
			units.Size, func(p *Policy) *int64 { return &p.MaxMemory }),
		limit(Setting{Name: "max-procs", Arg: "NUMBER", Help: "The most processes and threads in the sandbox", Default: "2048", initial: []string{"2048"}},
			count, func(p *Policy) *int64 { return &p.MaxProcs }),
		limit(Setting{Name: "max-disk", Arg: "SIZE", Help: "The most that the sandbox may store", Default: "10GiB", initial: []string{"10GiB"}},
			units.Size, func(p *Policy) *int64 { return &p.MaxDisk }),
		limit(Setting{Name: "max-output", Arg: "SIZE", Help: "The most that the command may print", Default: "2GiB", initial: []string{"2GiB"}},
			units.Size, func(p *Policy) *int64 { return &p.MaxOutput }),
		limit(Setting{Name: "max-requests", Arg: "NUMBER", Help: "The most model requests", Default: "1000", initial: []string{"1000"}},
			count, func(p *Policy) *int64 { return &p.MaxRequests }),
		limit(Setting{Name: "max-tokens", Arg: "NUMBER", Help: "The most model tokens, input and output together"},
			count, func(p *Policy) *int64 { return &p.MaxTokens }),

		choice(Setting{Name: "publish", Help: "What is posted: nothing, one sticky comment, or that and inline comments", Default: PublishReview},
			func(p *Policy) *string { return &p.Publish }, PublishNone, PublishComment, PublishReview),
		{Name: "check", Arg: "NAME", Help: "The name of a check run to post on the reviewed commit",
			assign: one(text, func(p *Policy) *string { return &p.Check })},
		{Name: "skip", Arg: "draft|unchanged", Help: "Start no agent on a draft, or on a change that is the same as at its last review", List: true, words: true,
			assign: many(oneOf(SkipDraft, SkipUnchanged), func(p *Policy) *[]string { return &p.Skip })},
		{Name: "comment-key", Arg: "NAME", Help: "Tells this step's sticky comment from those of other steps", Default: "the workflow, job and step",
			assign: one(text, func(p *Policy) *string { return &p.CommentKey })},
		{Name: "allow-link", Arg: "HOST", Help: "Hosts whose links stay live in a review", Default: "this repository alone", List: true, words: true, bound: within(coversHost),
			assign: many(lowerCase, func(p *Policy) *[]string { return &p.AllowLinks })},
		{Name: "prove", Help: "Run the tests that findings bring, without their fix and with it, and mark those that are reproduced", Default: "false", bound: ranked("false", "true"),
			assign: one(boolean, func(p *Policy) *bool { return &p.Prove })},
		{Name: "fail-on", Arg: "critical|high|medium|low|unread|reproduced", Help: "Post the review, and then exit with 122 if a finding is at least this severe, there is no review, a changed file was not shown to a model (unread) or a finding was reproduced", List: true, words: true, bound: added,
			assign: func(p *Policy, item string) error { return p.FailOn.Add(item) }},
		choice(Setting{Name: "on-failure", Help: "What becomes of a review that a failed command left", Default: OnFailureWithhold},
			func(p *Policy) *string { return &p.OnFailure }, OnFailureWithhold, OnFailurePublish),

		{Name: "keep", Arg: "GLOB", Help: "New files that a wrapped step brings out into the checkout, redacted", List: true, bound: within(coversGlob),
			assign: many(treeGlob, func(p *Policy) *[]string { return &p.Keep })},
		{Name: "export-env", Arg: "NAME", Help: "Variables that a wrapped step may set for later steps through GITHUB_ENV", List: true, words: true, bound: within(sameText),
			assign: many(variableName, func(p *Policy) *[]string { return &p.ExportEnv })},
		{Name: "export-path", Arg: "DIR", Help: "Directories that a wrapped step may add to PATH for later steps through GITHUB_PATH", List: true, Path: true, bound: within(coversHostPath),
			assign: many(text, func(p *Policy) *[]string { return &p.ExportPath })},
	}
})

// one stores a setting's single item in a field.
func one[T any](parse func(string) (T, error), field func(*Policy) *T) func(*Policy, string) error {
	return func(p *Policy, item string) (err error) {
		*field(p), err = parse(item)
		return err
	}
}

// many appends each item of a list to a field.
func many[T any](parse func(string) (T, error), field func(*Policy) *[]T) func(*Policy, string) error {
	return func(p *Policy, item string) error {
		v, err := parse(item)
		*field(p) = append(*field(p), v)
		return err
	}
}

// choice completes a setting that takes one of values, the strictest first.
func choice(s Setting, field func(*Policy) *string, values ...string) Setting {
	s.Arg, s.initial = strings.Join(values, "|"), []string{s.Default}
	s.assign, s.bound = one(oneOf(values...), field), ranked(values...)
	return s
}

// limit completes a setting that is an amount.
func limit[T ~int64](s Setting, parse func(string) (T, error), field func(*Policy) *T) Setting {
	s.assign, s.bound = one(parse, field), atMost(parse)
	return s
}
