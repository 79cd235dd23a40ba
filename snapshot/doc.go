// Package snapshot turns a directory into a content-addressed tree that does
// not change when the directory does.
//
// [Open] a [Store] and call [Store.Create]. The result is a [Tree]: a private
// directory of hard links into the store, with a [Manifest] and its [Digest].
// The digest covers paths, content, the executable bit and link targets, and
// nothing else. [Store.Verify] checks a stored snapshot, [Hash] and [Diff]
// compare one with a directory, and [Store.GC] frees space.
//
// # Guarantees
//
// The source may be hostile, and may change while it is read. Each path is
// opened one component at a time beneath a descriptor of the source, and no
// symbolic link is followed: a link is recorded as a link. A file's digest is
// computed from the very bytes that are stored, and an object that is already
// in the store is compared with those bytes before it is reused.
//
// Any number of processes of one user may share a store, and may be killed at
// any moment. What a killed process left is cleared by the next Create or GC.
//
// # Limits
//
// A snapshot is not atomic: files that change meanwhile are each recorded as
// they were read. A tree's files are writable by their owner and shared with
// other trees, so show a tree to untrusted code only through a read-only mount
// or as the lower layer of an overlay. Reading a directory needs Linux;
// elsewhere it fails with [errors.ErrUnsupported].
package snapshot
