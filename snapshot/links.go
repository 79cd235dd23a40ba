package snapshot

import "strings"

// EscapingLinks returns the symbolic links that lead out of the tree, directly
// or by way of other links. A link that dangles inside the tree, or loops, does
// not escape.
func (m Manifest) EscapingLinks() []Entry {
	root := &linkNode{}
	var links []*linkNode
	for i := range m {
		if m[i].Kind == Symlink {
			links = append(links, root.add(&m[i]))
		}
	}
	var escaping []Entry
	for _, link := range links {
		if link.resolve().outside {
			escaping = append(escaping, *link.entry)
		}
	}
	return escaping
}

// linkNode is a link, or a directory with a link somewhere beneath it.
type linkNode struct {
	parent   *linkNode
	children map[string]*linkNode
	entry    *Entry    // of a link
	leadsTo  *location // kept, so that chains of links take linear time
}

// location is where a path leads. The zero value is nowhere: a loop.
type location struct {
	outside bool
	dir     *linkNode
	below   int // how many names beneath dir, where there are no more links
}

func (n *linkNode) add(link *Entry) *linkNode {
	for name := range strings.SplitSeq(link.Path, "/") {
		if n.children == nil {
			n.children = map[string]*linkNode{}
		}
		if n.children[name] == nil {
			n.children[name] = &linkNode{parent: n}
		}
		n = n.children[name]
	}
	n.entry = link
	return n
}

func (n *linkNode) resolve() location {
	if n.leadsTo != nil {
		return *n.leadsTo
	}
	n.leadsTo = &location{} // what a loop finds when it comes back here
	at := location{dir: n.parent}
	if strings.HasPrefix(n.entry.Target, "/") {
		at = location{outside: true}
	}
	for name := range strings.SplitSeq(n.entry.Target, "/") {
		if at.dir == nil {
			break
		}
		at = at.step(name)
	}
	*n.leadsTo = at
	return at
}

func (at location) step(name string) location {
	child := at.dir.children[name]
	switch {
	case name == "" || name == ".":
		return at
	case name == ".." && at.below > 0:
		return location{dir: at.dir, below: at.below - 1}
	case name == "..":
		return location{dir: at.dir.parent, outside: at.dir.parent == nil}
	case at.below > 0 || child == nil:
		return location{dir: at.dir, below: at.below + 1}
	case child.entry != nil:
		return child.resolve()
	}
	return location{dir: child}
}
