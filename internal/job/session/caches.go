package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// knownCache returns a tool's directories on the host, each with the place in HOME
// where the tool looks by itself. Its settings, which hold its tokens, lie beside them.
func knownCache(name, home string) []runner.Cache {
	or := func(variable, usual string) string { return cmp.Or(os.Getenv(variable), usual) }
	switch name {
	case "go":
		goPath := filepath.SplitList(or("GOPATH", home+"/go"))[0]
		return []runner.Cache{
			{Source: or("GOMODCACHE", goPath+"/pkg/mod"), Target: "go/pkg/mod"},
			{Source: or("GOCACHE", or("XDG_CACHE_HOME", home+"/.cache")+"/go-build"), Target: ".cache/go-build"},
		}
	case "npm":
		return []runner.Cache{{Source: or("npm_config_cache", or("NPM_CONFIG_CACHE", home+"/.npm")) + "/_cacache", Target: ".npm/_cacache"}}
	case "cargo":
		return []runner.Cache{{Source: or("CARGO_HOME", home+"/.cargo") + "/registry", Target: ".cargo/registry"}}
	default:
		return []runner.Cache{{Source: home + "/.m2/repository", Target: ".m2/repository"}}
	}
}

// placesOf returns where an item of the setting cache is to be shown. A path in
// the host's HOME gets the same place in the sandbox's, beside its own.
func placesOf(item, home string) []runner.Cache {
	if slices.Contains(policy.KnownCaches, item) {
		return knownCache(item, home)
	}
	if rest, ok := strings.CutPrefix(item, "~/"); ok {
		item = filepath.Join(home, rest)
	}
	places := []runner.Cache{{Source: item, Target: item}}
	if inHome, err := filepath.Rel(home, item); err == nil && filepath.IsLocal(inHome) && home != "/" {
		places = append(places, runner.Cache{Source: item, Target: filepath.ToSlash(inHome)})
	}
	return places
}

// caches returns those of the policy's that this machine has.
func (s *session) caches() (caches []runner.Cache, err error) {
	for _, item := range s.plan.Policy.Caches {
		found := false
		for _, c := range placesOf(item, os.Getenv("HOME")) {
			if info, err := os.Stat(c.Source); err != nil || !info.IsDir() || !filepath.IsAbs(c.Source) {
				continue
			}
			if err := s.checkCache(c); err != nil {
				return nil, s.plan.Policy.Blame("cache", fmt.Errorf("%s: %w", c.Source, err))
			}
			if found = true; !slices.ContainsFunc(caches, func(other runner.Cache) bool { return other.Target == c.Target }) {
				caches = append(caches, c)
			}
		}
		if !found { // as on the first run of a workflow that fills it
			s.rec.Say(actions.Info, "cache: this machine has none for %s, so the sandbox starts without it", item)
		}
	}
	return caches, nil
}

// programDirs hold programs, or what they load.
var programDirs = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share", "/usr/local/lib", "/etc", "/nix/store"}

// checkCache holds a cache to the rules of read. Since a set-up can change what
// the agent sees of it, it must also hold nothing that the agent is started from.
func (s *session) checkCache(c runner.Cache) error {
	if err := checkReadable(s.plan, c.Source, s.host.toolCache); err != nil {
		return err
	}
	source := trust.Real(c.Source)
	overlaps := func(path string) bool {
		return trust.Within(trust.Real(path), source) || trust.Within(source, trust.Real(path))
	}
	if slices.ContainsFunc(slices.Concat(s.plan.Boundary.Roots(), []string{s.subject.WorkDir, s.subject.StoreDir, s.rec.Dir()}), overlaps) {
		return errors.New("it overlaps the checkout or Fumehood's own files; name something narrower")
	}
	if !filepath.IsAbs(c.Target) {
		if c.Target == "." || s.startupFiles().Overlaps(c.Target) {
			return errors.New("the settings of an agent, of git or of a shell can lie in it; name something narrower")
		}
		return nil
	}
	programs := slices.Concat(programDirs, s.programs())
	if s.task.Agent != nil {
		programs = append(programs, s.task.Agent.Read...)
	}
	onPath := func(dir string) bool {
		return filepath.IsAbs(dir) && (trust.Within(dir, c.Source) || trust.Within(trust.Real(dir), source))
	}
	if slices.ContainsFunc(programs, overlaps) || slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), onPath) {
		return errors.New("it holds programs that the sandbox runs; name the directory of the downloads alone")
	}
	return nil
}
