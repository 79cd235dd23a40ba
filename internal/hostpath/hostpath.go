// Package hostpath compares paths that the operator gave. Its answers are about
// names, not open files, and hold only while nothing renames or relinks them.
package hostpath

import "path/filepath"

// Real returns path as an absolute one, with the links resolved in as much of
// it as exists.
func Real(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
}

// Within reports whether path is dir or lies beneath it. It follows no link.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
