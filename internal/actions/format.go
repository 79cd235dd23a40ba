package actions

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Format writes values so that [File.Parse] reads them back.
func Format(values map[string]string) string {
	var content strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&content, "%s<<END%s\n%s\nEND%[2]s\n", name, rand.Text(), values[name])
	}
	return content.String()
}

// PrependPath returns path with the directories in a PathFile's content before it, the last first.
func PrependPath(path, content string) string {
	for line := range strings.Lines(content) {
		if dir := strings.TrimRight(line, "\r\n"); dir != "" {
			path = dir + ":" + path
		}
	}
	return path
}
