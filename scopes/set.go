package scopes

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Permission is a repository permission, spelt as GitHub's API spells it.
type Permission string

// The permissions that a reviewer can use.
const (
	Actions        Permission = "actions"
	Checks         Permission = "checks"
	Contents       Permission = "contents"
	Deployments    Permission = "deployments"
	Issues         Permission = "issues"
	Metadata       Permission = "metadata"
	PullRequests   Permission = "pull_requests"
	SecurityEvents Permission = "security_events"
	Statuses       Permission = "statuses"
)

var permissions = []Permission{Actions, Checks, Contents, Deployments, Issues, Metadata, PullRequests, SecurityEvents, Statuses}

// String spells the permission as a workflow file does, with hyphens.
func (p Permission) String() string { return strings.ReplaceAll(string(p), "_", "-") }

// Level is how far a permission goes. Each level includes those before it.
type Level int

// The levels, in rising order.
const (
	None Level = iota
	Read
	Write
)

// String returns "none", "read" or "write".
func (l Level) String() string {
	switch l {
	case Read:
		return "read"
	case Write:
		return "write"
	default:
		return "none"
	}
}

// Set gives each permission its level. As on GitHub, every set, the empty one
// too, may read the repository's metadata.
type Set map[Permission]Level

// ErrWrite is the error for a write where only reads are accepted.
var ErrWrite = errors.New("write access is never granted")

// Parse reads a set of read permissions from items such as "issues:read".
// Case and spaces are ignored, "-" and "_" are alike, and one item may hold
// several, separated by commas or line breaks. The item "none" adds nothing.
//
// A write gives an error that wraps [ErrWrite]: text that configures an
// untrusted program cannot ask for one. Build such a Set as a literal.
func Parse(items ...string) (Set, error) {
	set := Set{}
	isSeparator := func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }
	for _, item := range strings.FieldsFunc(strings.Join(items, ","), isSeparator) {
		item = strings.ToLower(strings.Join(strings.Fields(item), ""))
		if item == "" || item == "none" {
			continue
		}
		name, level, _ := strings.Cut(item, ":")
		permission := Permission(strings.ReplaceAll(name, "-", "_"))
		switch {
		case level == "write" || level == "admin" || item == "write-all":
			return nil, fmt.Errorf("%.60q: %w: the agent only reads, and its comments and reviews are checked and published for it afterwards; ask for read instead", item, ErrWrite)
		case !slices.Contains(permissions, permission):
			return nil, fmt.Errorf("%.60q is not a permission that can be granted; choose from %s", name, permissionNames())
		case level == "read":
			set[permission] = Read
		case level != "none":
			return nil, fmt.Errorf("%.60q needs a level: write %s:read", item, permission)
		}
	}
	return set, nil
}

func permissionNames() string {
	names := make([]string, len(permissions))
	for i, p := range permissions {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

// Allows reports whether the set has p at level or above.
func (s Set) Allows(p Permission, level Level) bool {
	return s[p] >= level || p == Metadata && level == Read
}

// Covers reports whether s allows all that other does.
func (s Set) Covers(other Set) bool {
	for p, level := range other {
		if !s.Allows(p, level) {
			return false
		}
	}
	return true
}

// Strings lists the set in order, as items such as "pull-requests:read".
func (s Set) Strings() []string {
	items := make([]string, 0, len(s))
	for _, p := range slices.Sorted(maps.Keys(s)) {
		if s[p] > None {
			items = append(items, p.String()+":"+s[p].String())
		}
	}
	return items
}

// String joins the set's items with commas, or returns "none".
func (s Set) String() string {
	if items := s.Strings(); len(items) > 0 {
		return strings.Join(items, ", ")
	}
	return "none"
}
