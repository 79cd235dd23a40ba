package conformance

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

func TestToolsComeWithoutTheirSettings(t *testing.T) {
	const program = "#!/bin/sh\necho it ran\n"
	files := map[string]string{
		"maven/bin/mvn": program, "flat/tool": program, "env/shims/node": program, "env/versions/20/bin/node": program,
		"work/cache/node/20/x64/bin/node": program, "work/cache/maven/3/x64/apache/bin/mvn": program,
		"maven/bin/m2.conf": "needed", "maven/boot/a.jar": "needed", "maven/conf/logging/simple": "needed",
		"work/cache/jdk/21/x64/conf/security/java.security": "needed", "work/cache/node/20/x64/lib/node_modules/npm/index.js": "needed",
	}
	for _, name := range []string{
		"maven/conf/settings.xml", "maven/bin/.env", "flat/.netrc", "flat/config.yaml", "env/versions/20/etc/npmrc",
		"work/cache/node/20/x64/etc/npmrc", "work/cache/node/20/x64/lib/node_modules/npm/npmrc", "work/cache/maven/3/x64/apache/conf/settings.xml",
		"work/cache/Python/3/x64/pip.conf", "work/cache/gradle/8/x64/init.d/a.gradle", "work/cache/jdk/21/x64/conf/management/jmxremote.password",
	} {
		files[name] = decoyText
	}
	eachTier(t, func(t *testing.T, tier tier) {
		top := openDir(t)
		testkit.WriteFiles(t, top, files)
		read := func(mounts ...runner.Mount) string {
			return tier.observe(t, newDecoys(t), func(c *runner.Config) {
				c.Path = strings.ReplaceAll("~/maven/bin:~/flat:~/env/shims:", "~", top) + c.Path
				c.ToolCache, c.Hide, c.Mounts = top+"/work/cache", []string{top + "/work"}, mounts
			}, append([]string{"sh", "-c", `mvn; for f; do grep -H . $0/$f; done`, top}, slices.Collect(maps.Keys(files))...)...).output
		}
		output := read()
		for name, content := range files {
			if shown := strings.Contains(output, name+":"+content[:5]) && !strings.Contains(output, "grep: "+top+"/"+name); shown == (content == decoyText) {
				t.Errorf("%s is shown: %v", name, shown)
			}
		}
		output = read(runner.Mount{Source: top + "/maven/conf/settings.xml"}, runner.Mount{Source: top + "/work/cache/node/20/x64/etc"})
		testkit.Contains(t, output, "it ran", "maven/conf/settings.xml:"+decoyText, "x64/etc/npmrc:"+decoyText)
	})
}

func TestHiddenLinksChooseNothingToShow(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d, checkout, tools := newDecoys(t), openDir(t), openDir(t)
		testkit.WriteFiles(t, d.Outside, map[string]string{"program": "#!/bin/sh\n# " + decoyText})
		link(checkout, "node_modules/.bin", d.Outside, "program", d.Outside+"/program")
		link(d.Tree, "bin", d.Outside)
		link(tools, "dir", checkout+"/node_modules/.bin", "bin/program", checkout+"/program")
		for _, entry := range []string{checkout + "/node_modules/.bin", tools + "/dir", tools + "/bin", d.Tree + "/bin"} {
			read := func(hide ...string) string {
				return tier.observe(t, d, func(c *runner.Config) {
					if c.Path, c.Hide = c.Path+":"+entry, hide; hide != nil {
						c.Programs = []string{checkout + "/program"}
					}
				}, "cat", d.Outside+"/program").output
			}
			testkit.Lacks(t, read(checkout), decoyText)
			if entry != d.Tree+"/bin" {
				testkit.Contains(t, read(), decoyText)
			}
		}
	})
}

func TestSparesInALineShowEachSandboxWhatItAskedFor(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d, dir, spare := newDecoys(t), openDir(t), runner.NewSpare(tier.Isolation)
		testkit.WriteFiles(t, dir, map[string]string{"sub/file": decoyText})
		for i, hide := range [][]string{nil, {dir + "/sub"}, nil} {
			output := tier.observe(t, d, func(c *runner.Config) {
				c.Spare, c.Mounts, c.Hide = spare, []runner.Mount{{Source: dir}}, hide
			}, "cat", dir+"/sub/file").output
			if strings.Contains(output, decoyText) != (hide == nil) {
				t.Errorf("sandbox %d, hiding %q, read %q", i+1, hide, output)
			}
			check(spare.Close())
			spare = spare.Next()
		}
		check(spare.Close())
	})
}

func TestASurveyChangesNothingOfWhatIsShown(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		d, tools, late := newDecoys(t), openDir(t), filepath.Join(openDir(t), "late")
		testkit.WriteFiles(t, d.Outside, map[string]string{"program": "#!/bin/sh\n# " + decoyText})
		link(tools, "bin", d.Outside)
		link(d.Tree, "bin", d.Outside)
		for _, c := range []struct {
			what, path, cache string
			surveyed, hide    []string
			shown             bool
		}{
			{what: "the same", path: tools + "/bin", surveyed: []string{d.Tree}, hide: []string{d.Tree}, shown: true},
			{what: "more is hidden", path: tools + "/bin", surveyed: []string{d.Tree}, hide: []string{d.Tree, tools}},
			{what: "less is hidden", path: tools + "/bin", surveyed: []string{d.Tree, tools}, hide: []string{d.Tree}, shown: true},
			{what: "a hidden path appears", path: tools + "/bin", surveyed: []string{d.Tree, late}, hide: []string{d.Tree, late}},
			{what: "the tree is not hidden", path: d.Tree + "/bin"},
			{what: "the tree is in the tool cache", path: d.Tree + "/bin", cache: d.Tree, surveyed: []string{d.Tree}, hide: []string{d.Tree}},
		} {
			spare := runner.NewSpare(tier.Isolation)
			config := runner.Config{Path: "/usr/bin:/bin:" + c.path, ToolCache: c.cache, Hide: c.surveyed}
			if spare.Survey(config); slices.Contains(c.hide, late) {
				check(os.Symlink(d.Outside, late))
			}
			output := tier.observe(t, d, func(used *runner.Config) {
				used.Spare, used.Path, used.ToolCache, used.Hide = spare, config.Path, c.cache, c.hide
			}, "cat", d.Outside+"/program").output
			if check(spare.Close()); strings.Contains(output, decoyText) != c.shown {
				t.Errorf("%s: read %q", c.what, output)
			}
		}
	})
}
