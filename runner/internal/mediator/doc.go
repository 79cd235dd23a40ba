// Package mediator stands in for namespaces where a sandbox cannot have them.
//
// Landlock confines what a process opens. It leaves sockets, file metadata and,
// before ABI 6, signals shared with every other process of the same user. A
// seccomp filter hands those system calls to a process outside the sandbox.
//
// One rule keeps that sound. The caller's other threads can change its memory
// and descriptors while it waits, so a call that depends on either is never
// checked and then let through: the mediator copies the arguments, checks the
// copy, and makes the call itself.
package mediator
