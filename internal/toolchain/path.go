package toolchain

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
)

// A pathEntry is a directory of PATH.
type pathEntry struct {
	dir   string // as PATH spells it
	shown bool   // it is the host's, and the sandbox may see it
	at    trust.Path
	name  string // in the checkout, if it lies there
	// lost are its programs that the sandbox lacks, and that a later directory
	// has another version of. Each gets a stand-in, which fails and says why.
	lost []string
	why  string
}

func (s *Set) readHostEntries() {
	dirs := filepath.SplitList(s.getenv("PATH"))
	withheld := map[string][]string{}
	for i, dir := range dirs {
		e := pathEntry{dir: dir}
		place := dir
		if !filepath.IsAbs(dir) {
			place = filepath.Join(s.host.Dir, dir)
		}
		if e.at = s.host.Boundary.Locate(place); !e.at.Untrusted() && filepath.IsAbs(dir) {
			why := s.withheld(dir)
			if e.shown = why == ""; e.shown && !slices.Contains(dirs[:i], dir) { // a repeated one adds nothing
				s.readShownEntry(&e, dirs[i+1:])
			} else if !e.shown && exists(dir) {
				withheld[why] = append(withheld[why], dir)
				e.why = fmt.Sprintf("the programs in %s are not shown, since %s", dir, why)
				e.lost = shadowing(dir, dirs[i+1:], s.needsStandIn)
			}
		}
		s.path = append(s.path, e)
	}
	for why, dirs := range withheld {
		s.notef("not shown, since %s: %s", why, textfile.Words(dirs))
	}
}

func (s *Set) readCheckoutEntries() {
	dirs := filepath.SplitList(s.getenv("PATH"))
	for i, e := range s.path {
		if !e.at.Untrusted() {
			continue
		}
		if name, ok := s.nameInCheckout(e.at.String()); ok && e.at.Check() == nil {
			s.path[i].name = name
			s.readCheckoutEntry(&s.path[i], e.at.String(), dirs[i+1:])
		}
	}
	slices.Sort(s.Notes)
	s.Notes = slices.Compact(s.Notes)
}

// needsStandIn leaves an agent whatever Node it can find, since it may run by that.
func (s *Set) needsStandIn(name string) bool {
	return isCommon(name) && (name != "node" || !s.host.ForAgent)
}

// readShownEntry finds the programs that may not start although their directory
// is shown, such as links to what is not. A shell would pass over those.
func (s *Set) readShownEntry(e *pathEntry, later []string) {
	if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, filepath.Clean(e.dir)) {
		return // too large to read at each start, and its links stay in the system
	}
	e.lost = shadowing(e.dir, later, func(name string) bool {
		if !s.needsStandIn(name) {
			return false
		}
		program := filepath.Join(e.dir, name)
		if info, err := os.Lstat(program); err != nil || info.Mode().IsRegular() && isOpenToAll(info) || !isProgram(program) {
			return false // such a file is shown with its directory
		}
		target := trust.Real(program)
		why := cmp.Or(s.withheld(target), s.withheld(filepath.Dir(target)))
		if s.host.Boundary.Locate(program).Untrusted() {
			why = "they lie in the checkout; add them with include"
		}
		if why != "" {
			e.why = fmt.Sprintf("the files behind its entry in %s are not shown, since %s", e.dir, why)
		}
		return why != ""
	})
}

func (s *Set) readCheckoutEntry(e *pathEntry, dir string, later []string) {
	if s.host.ForAgent {
		if exists(dir) {
			s.notef("the agent's PATH leaves out the checkout's %s, or a pull request could replace its programs; it must call those by their paths", e.name)
		}
		return
	}
	absent := func(name string) bool { return !s.tree.Has(path.Join(e.name, name)) }
	e.lost, e.why = shadowing(dir, later, absent), fmt.Sprintf("%s is on PATH but not in the snapshot; add it with \"include: %s\"", e.name, toInclude(e.name))
	if len(e.lost) > 0 {
		s.notef("%s", e.why)
		// What the system has and no build chooses a version of, such as bash, still has to run.
		e.lost = slices.DeleteFunc(e.lost, func(name string) bool {
			return !isCommon(name) && (isProgram("/usr/bin/"+name) || isProgram("/bin/"+name))
		})
		return
	}
	// A virtual environment's Python is a link out of the checkout. The pull
	// request may have made it, so it cannot choose what is shown.
	e.lost = shadowing(dir, later, func(name string) bool {
		target, _ := os.Readlink(filepath.Join(dir, name))
		return isCommon(name) && target != ""
	})
	e.why = fmt.Sprintf("its link in %s leads to an installation that is not shown; put that on PATH, or name it in read", e.name)
}

// toInclude returns the directory that the programs in dir need.
func toInclude(dir string) string {
	if base := path.Base(dir); (base == "bin" || base == ".bin") && base != dir {
		return path.Dir(dir)
	}
	return dir
}

// shadowing lists the wanted programs in dir that a later directory has too.
func shadowing(dir string, later []string, wanted func(name string) bool) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if wanted(name) && (entry.Type() == os.ModeSymlink || isProgram(filepath.Join(dir, name))) &&
			slices.ContainsFunc(later, func(other string) bool { return other != dir && isProgram(filepath.Join(other, name)) }) {
			names = append(names, name)
		}
	}
	return names
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// shown lists the host's directories on PATH that the sandbox sees.
func (s *Set) shown() (dirs []string) {
	for _, e := range s.path {
		if dir := filepath.Clean(e.dir); e.shown && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (s *Set) lookPath(name string) string {
	for _, e := range s.path {
		if program := filepath.Join(e.dir, name); e.shown && isProgram(program) {
			return program
		}
	}
	return ""
}

// Common lists the usual tools of builds, each with the argument that makes it
// print its version.
func Common() [][2]string { return slices.Clone(common) }

var common = [][2]string{
	{"go", "version"}, {"node", "--version"}, {"npm", "--version"}, {"pnpm", "--version"}, {"yarn", "--version"}, {"bun", "--version"}, {"deno", "--version"},
	{"python", "--version"}, {"python3", "--version"}, {"pip", "--version"}, {"uv", "--version"}, {"poetry", "--version"}, {"conda", "--version"},
	{"rustc", "--version"}, {"cargo", "--version"}, {"java", "-version"}, {"javac", "-version"}, {"mvn", "--version"}, {"gradle", "--version"},
	{"ruby", "--version"}, {"bundle", "--version"}, {"php", "--version"}, {"dotnet", "--version"},
	{"gcc", "--version"}, {"clang", "--version"}, {"cmake", "--version"}, {"make", "--version"},
}

// isCommon also takes in a name with a version, such as python3.12.
func isCommon(name string) bool {
	bare := strings.TrimRight(name, "0123456789.-")
	return slices.ContainsFunc(common, func(tool [2]string) bool { return tool[0] == bare }) || bare == "pytest"
}
