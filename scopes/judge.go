package scopes

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Target is the one repository that requests may concern.
type Target struct {
	// Repository is "owner/name".
	Repository string
	// ID makes paths beneath /repositories/ID work, which pagination links use.
	// With 0 they are refused.
	ID int64
	// PullRequest is the number of the pull request at hand, or 0. GitHub keeps
	// its conversation beneath issues/NUMBER, which pull-requests:read then
	// opens for this number alone.
	PullRequest int
}

// ErrOtherRepository is the error for a request that leaves the [Target].
var ErrOtherRepository = errors.New("only the repository under review can be reached")

const maxPathLength = 4096

// Judge decides whether s allows a REST request. unsafePath is the path as it
// was sent, still escaped, without the query and without a prefix such as
// /api/v3.
//
// It returns the path in normal form. Send that one, never the original: it
// leaves GitHub no room to read the request differently. Only GET and HEAD are
// ever allowed; other methods give an error that wraps [ErrWrite].
func (s Set) Judge(t Target, method, unsafePath string) (string, error) {
	if method != http.MethodGet && method != http.MethodHead {
		return "", ErrWrite
	}
	path, err := split(unsafePath)
	if err != nil {
		return "", err
	}
	if len(path) == 1 && (path[0] == "rate_limit" || path[0] == "meta") {
		return "/" + path[0], nil
	}
	if path, err = t.beneath(path); err != nil {
		return "", err
	}
	sufficient := permissionsFor(path)
	if len(sufficient) == 0 {
		return "", errors.New("this endpoint is not among the reads that a scope can allow")
	}
	// owner:branch names a fork.
	if len(path) > 1 && path[0] == "compare" && strings.Contains(strings.Join(path, "/"), ":") {
		return "", fmt.Errorf("%w; compare two commit ids instead", ErrOtherRepository)
	}
	if t.PullRequest > 0 && len(path) > 1 && path[0] == "issues" && path[1] == strconv.Itoa(t.PullRequest) {
		sufficient = []Permission{PullRequests, Issues}
	}
	if !slices.ContainsFunc(sufficient, func(p Permission) bool { return s.Allows(p, Read) }) {
		return "", fmt.Errorf("this needs the scope %s:read, and the scopes granted are: %s", sufficient[0], s)
	}
	return "/repos/" + t.Repository + join(path), nil
}

// Resolve returns the normal form of what follows the repository in a REST
// path, such as "/pulls/7", or an error if the path concerns anything else. It
// grants nothing; it is for a proxy that answers some requests by itself.
func (t Target) Resolve(unsafePath string) (string, error) {
	path, err := split(unsafePath)
	if err == nil {
		path, err = t.beneath(path)
	}
	return join(path), err
}

func (t Target) beneath(path []string) ([]string, error) {
	switch {
	case len(path) >= 3 && path[0] == "repos" && validRepository(t.Repository) && equalASCII(path[1]+"/"+path[2], t.Repository):
		return path[3:], nil
	case len(path) >= 2 && path[0] == "repositories" && validRepository(t.Repository) && t.ID > 0 && path[1] == strconv.FormatInt(t.ID, 10):
		return path[2:], nil
	}
	return nil, fmt.Errorf("%w: paths must begin with /repos/%s", ErrOtherRepository, t.Repository)
}

// split decodes a path into segments, with none empty, "." or "..". An
// escaped slash separates too, because GitHub treats it so in some places.
func split(unsafePath string) ([]string, error) {
	if len(unsafePath) > maxPathLength {
		return nil, fmt.Errorf("the path is longer than %d bytes", maxPathLength)
	}
	decoded, err := url.PathUnescape(unsafePath)
	if err != nil || !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, unicode.IsControl) {
		return nil, errors.New("the path is malformed")
	}
	// Some server on the way might decode again, or take these for separators.
	lower := strings.ToLower(decoded)
	for _, trap := range []string{`\`, "%2e", "%2f", "%5c", "%25", "%3a", "..;"} {
		if strings.Contains(lower, trap) {
			return nil, errors.New("the path is ambiguous: it holds a backslash or is escaped twice")
		}
	}
	var segments []string
	for segment := range strings.SplitSeq(decoded, "/") {
		switch segment {
		case "", ".":
		case "..":
			segments = segments[:max(len(segments)-1, 0)]
		default:
			segments = append(segments, segment)
		}
	}
	return segments, nil
}

func join(segments []string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

// equalASCII ignores case, without folding the Kelvin sign into a "k".
func equalASCII(a, ascii string) bool { return len(a) == len(ascii) && strings.EqualFold(a, ascii) }

func validRepository(repository string) bool {
	owner, name, _ := strings.Cut(repository, "/")
	return validName(owner) && validName(name)
}

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return name != "" && name != "." && name != ".." && strings.Trim(name, allowed) == ""
}
