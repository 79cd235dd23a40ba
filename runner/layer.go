package runner

import (
	"io/fs"
)

// A Layer is what the sandboxes of a workspace made there, in HOME and in the
// caches, frozen by [Workspace.Freeze]. Any number of later workspaces of the
// same tree can start from it, and none of them changes it.
type Layer struct {
	// Changed names the files of the tree whose changes were dropped.
	Changed []string
	// LeftOut names the new files that the [Filter] took out.
	LeftOut []NewFile

	dir string
}

// NewFile is a file, directory or link that a sandbox made.
type NewFile struct {
	InHome bool        // or else in the workspace
	Path   string      // slash-separated, from there
	Type   fs.FileMode // 0, [fs.ModeDir] or [fs.ModeSymlink]
}

// A Filter reports whether a new file is to be left out of a [Layer]. A
// directory goes with all that is in it.
type Filter func(NewFile) bool

// Cache shows a host directory copy-on-write: sandboxes may change what they
// see of it, and the host's stays as it is.
type Cache struct {
	Source string // on the host
	Target string // inside: absolute, or relative to HOME
}

// MaxCaches is the most that a workspace can have.
const MaxCaches = 16
