// Package runner runs a command in a disposable Linux sandbox and reports what
// it does as events.
//
// A run has two phases. [New] builds the sandbox, so that the caller can learn
// its paths and serve its loopback listener; [Sandbox.Run] then runs one
// command and returns when every process in the sandbox is dead.
//
// The command sees a [Workspace], the system directories, the tools on PATH
// and what [Config.Mounts] adds. It has a private HOME and /tmp, no network
// but its own loopback, no capabilities, and only the environment it is given.
// Every program is stopped before its first instruction, checked against
// [Rules] and reported as an [Exec].
//
// The sandbox's first process is the calling program, executed again. It is
// diverted while this package is initialised; see [Init].
//
// A layer that cannot be set up is an error, never a weaker sandbox. The
// kernel is trusted: a kernel bug breaks the sandbox. On other systems than
// Linux, New and [OpenWorkspace] return [errors.ErrUnsupported].
package runner
