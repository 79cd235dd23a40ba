package snapshot

// Change is a path at which two manifests differ.
type Change struct {
	Path     string
	Old, New *Entry // nil where the path is absent
}

// Diff returns what changed between two manifests, ordered by path.
func Diff(before, after Manifest) []Change {
	var changes []Change
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
			changes = append(changes, Change{Path: before[0].Path, Old: &before[0]})
			before = before[1:]
		case len(before) == 0 || after[0].Path < before[0].Path:
			changes = append(changes, Change{Path: after[0].Path, New: &after[0]})
			after = after[1:]
		default:
			if before[0] != after[0] {
				changes = append(changes, Change{Path: after[0].Path, Old: &before[0], New: &after[0]})
			}
			before, after = before[1:], after[1:]
		}
	}
	return changes
}
