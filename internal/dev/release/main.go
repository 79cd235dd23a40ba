// Release builds the archives of a release; scripts/release runs it.
//
// Their bytes depend on the source, the version and the Go toolchain, and on
// nothing else, not even the commit. That is what lets a commit hold the
// checksums of the archives that are built from it.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	out := flag.String("out", "dist", "the `directory` to write to")
	targets := flag.String("targets", allTargets, "the platforms to build for")
	flag.Parse()
	if err := release(flag.Args(), *out, strings.Split(*targets, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(args []string, out string, targets []string) error {
	if len(args) != 1 || !regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(args[0]) {
		return errors.New("give one version, such as v1.2.3 or v1.2.3-rc.1, after any flags")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	checksums := "# toolchain " + runtime.Version() + "\n"
	for _, name := range targets {
		goos, goarch, ok := strings.Cut(name, "/")
		if !ok {
			return fmt.Errorf("the target %q is not OS/ARCH", name)
		}
		archive, err := target{goos, goarch}.archive(args[0])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(out, archive.name), archive.data, archive.mode); err != nil {
			return err
		}
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive.data), archive.name)
		fmt.Print(line)
		checksums += line
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), []byte(checksums), 0o644)
}
