package runner

import "io/fs"

// WorkspaceConfig describes a [Workspace].
type WorkspaceConfig struct {
	// Tree is the host directory to show. It is never written, and must not
	// change while the workspace is open.
	Tree string
	// Path is where sandboxes see it. The default is Tree, and in the
	// Landlock tier it is always that.
	Path string

	// Overlay lets sandboxes write. Their changes are kept apart from Tree,
	// in memory, until the workspace is closed.
	Overlay bool
	// Writable holds globs, with ** for any depth, of the files of Tree that
	// may change in an overlay. New files always may.
	Writable []string
	// Disk bounds an overlay's changes in bytes; give it Limits.Disk.
	Disk int64
	// StateDir is a private directory on disk. An ordinary user's overlay keeps
	// its changes there before Linux 6.6. The default is [os.TempDir].
	StateDir string
	// Unguarded lets every file of Tree change in any way, with no [Violation].
	Unguarded bool

	// The next five need Overlay. With any of them HOME belongs to the workspace
	// too, and its sandboxes share it.

	// Base lies over Tree, HOME and the caches. Its files may change as new ones may.
	Base *Layer
	// Caches are host directories to show copy-on-write.
	Caches []Cache
	// ScratchCopy shows Tree and Base once more, at [ScratchCopyPath]. Any file may
	// change there, even for a ReadOnly sandbox, and none of that is a [Change].
	ScratchCopy bool
	// OnDisk keeps the changes in StateDir, if its file system can hold an overlay.
	OnDisk bool
	// Keep is a private directory on disk in which the changes outlive Close. A
	// later workspace with the same Keep goes on from them; two must not be open
	// at once. Remove it with [RemoveKept].
	Keep string

	// Isolation is as in the Config of the overlay's sandboxes.
	Isolation Isolation
}

// ScratchCopyPath is where sandboxes see [WorkspaceConfig.ScratchCopy].
const ScratchCopyPath = "/fumehood/scratch"

// Change is a file that differs between an overlay and its tree. Read the old
// content from the tree, and the new from [Workspace.Root].
type Change struct {
	Path string // slash-separated, relative to the workspace
	Kind ChangeKind
	Mode fs.FileMode // of the new file, which may be a link; zero if Deleted
}

// ChangeKind says how a file changed.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified" // written to; the content may be the same
	Deleted  ChangeKind = "deleted"
)
