package trust

import "path/filepath"

// Real returns path as an absolute one, with the links resolved in as much of
// it as exists. It is for comparing the host's own paths.
func Real(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(Real(filepath.Dir(path)), filepath.Base(path))
}

// Within reports whether path is dir or lies beneath it. It follows no link,
// and nothing is within "".
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(rel)
}
