package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const versionVariable = "github.com/fumehood/fumehood/internal/cli.version"

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

type target struct{ goos, goarch string }

// archive builds the target's binary and packs it with its licences.
func (t target) archive(version string) (file, error) {
	binary, err := t.build(version)
	if err != nil {
		return file{}, err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return file{}, err
	}
	notices, err := t.notices()
	if err != nil {
		return file{}, err
	}
	pack, extension := packTar, "tar.gz"
	if t.goos == "windows" {
		pack, extension = packZip, "zip"
		binary.name += ".exe"
	}
	var data bytes.Buffer
	err = pack(&data, []file{binary, {"LICENSE", 0o644, license}, {"NOTICES", 0o644, notices}})
	return file{fmt.Sprintf("fumehood_%s_%s_%s.%s", version[1:], t.goos, t.goarch, extension), 0o644, data.Bytes()}, err
}

func (t target) build(version string) (file, error) {
	dir, err := os.MkdirTemp("", "fumehood-release-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "fumehood")
	if _, err := t.goCommand("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+versionVariable+"="+version, "-o", path, "."); err != nil {
		return file{}, err
	}
	data, err := os.ReadFile(path)
	return file{"fumehood", 0o755, data}, err
}

// notices gathers the licences of the modules that are linked in, most of
// which must accompany a binary.
func (t target) notices() ([]byte, error) {
	list, err := t.goCommand("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\n{{end}}{{end}}", ".")
	if err != nil {
		return nil, err
	}
	isNotice := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`).MatchString
	text := []byte("Fumehood is built with Go (https://go.dev/LICENSE) and these modules.\n")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(list))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s ====\n\n", module)
		for _, entry := range entries {
			if entry.Type().IsRegular() && isNotice(entry.Name()) {
				notice, err := os.ReadFile(filepath.Join(dir, entry.Name()))
				if err != nil {
					return nil, err
				}
				text = append(text, notice...)
			}
		}
	}
	return text, nil
}

// goCommand runs go with a value for each setting that changes its output, so
// that the machine's own configuration cannot.
func (t target) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+t.goos, "GOARCH="+t.goarch, "GOAMD64=v1", "GOARM64=v8.0",
		"CGO_ENABLED=0", "GOEXPERIMENT=", "GOFIPS140=off", "GOFLAGS=-mod=readonly", "GOWORK=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(out), nil
}
