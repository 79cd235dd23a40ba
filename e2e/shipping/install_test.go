//go:build shipping

package shipping

import (
	"archive/zip"
	"debug/buildinfo"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestInstallFromAnArchive(t *testing.T) {
	dist, dir := release(t, source(t)), t.TempDir()
	run(t, dist, "sha256sum", "--check", "--strict", "checksums.txt")
	run(t, dir, "tar", "-xzf", filepath.Join(dist, hostArchive))
	binary := filepath.Join(dir, "fumehood")

	testkit.Contains(t, run(t, dir, binary, "version"), "fumehood "+version+" "+hostTarget)
	testkit.Contains(t, testkit.ReadFile(t, dir, "NOTICES"), "github.com/zricethezav/gitleaks/v8", "Apache License")
	run(t, dir, "bash", "-ec", `source <(./fumehood completion bash); complete -p fumehood`)
	checkMainJob(t, binary)
}

func TestGoInstallFromAGitURL(t *testing.T) {
	src, bin := source(t), t.TempDir()
	testkit.Git(t, src, "init", "-q", "-b", "main")
	testkit.Commit(t, src, nil)
	testkit.Git(t, src, "tag", version)

	// The other modules come from this machine's cache, serving as a proxy.
	expect(t, 0, command(t, bin, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + src + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + module, "GOPROXY=file://" + os.Getenv("GOMODCACHE") + "/cache/download", "GOSUMDB=off",
		"GOMODCACHE=" + t.TempDir(), "GOBIN=" + bin,
	}, "go", "install", "-modcacherw", "-trimpath", module+"@"+version))

	binary := filepath.Join(bin, "fumehood")
	testkit.Contains(t, run(t, bin, binary, "version"), "fumehood "+version+" ")
	checkMainJob(t, binary)
}

// This is the release procedure: the second build is of a commit that holds
// the checksums of the first, in another directory, with other settings.
func TestACommitCanHoldItsOwnChecksums(t *testing.T) {
	first := testkit.ReadFile(t, release(t, source(t)), "checksums.txt")
	testkit.Contains(t, first, "# toolchain go1.", "  "+hostArchive+"\n")

	src := source(t)
	testkit.Git(t, src, "init", "-q", "-b", "main")
	testkit.Commit(t, src, map[string]string{"action/checksums.txt": first})
	if err := os.Chmod(filepath.Join(src, "LICENSE"), 0o600); err != nil {
		t.Fatal(err)
	}
	second := testkit.ReadFile(t, release(t, src, "TZ=Asia/Tokyo", "GOFLAGS=-tags=other"), "checksums.txt")
	if first != second {
		t.Errorf("two builds differ:\n%s\n%s", first, second)
	}
}

func TestEveryPlatformGetsAnArchive(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles for five platforms")
	}
	src := source(t)
	run(t, src, "scripts/release", version)
	dist := filepath.Join(src, "dist")
	run(t, dist, "sha256sum", "--check", "--strict", "checksums.txt")

	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64", "windows_amd64"} {
		goos, goarch, _ := strings.Cut(platform, "_")
		archive := filepath.Join(dist, "fumehood_0.0.7_"+platform)
		var binary string
		if goos == "windows" {
			binary = unzip(t, archive+".zip", "fumehood.exe")
		} else {
			binary = run(t, dist, "tar", "-xzOf", archive+".tar.gz", "fumehood")
		}
		info, err := buildinfo.Read(strings.NewReader(binary))
		if err != nil {
			t.Fatalf("%s: %v", platform, err)
		}
		testkit.Contains(t, info.String(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	}
}

func unzip(t *testing.T, path, name string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReleaseRefusesAnOddVersion(t *testing.T) {
	src := source(t)
	testkit.Contains(t, expect(t, 1, command(t, src, nil, "scripts/release", "v1.0.0 -X other=1")), "such as v1.2.3")
}
