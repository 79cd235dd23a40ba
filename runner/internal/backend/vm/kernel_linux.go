package vm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// drivers are all that a guest needs, as modules or built in.
var drivers = []string{"virtio_mmio", "virtio_console", "9pnet_virtio", "9p"}

// A Kernel is a guest's, with the modules that it must load, in that order.
type Kernel struct {
	File    string
	Modules []string
}

// FindKernel looks at the file, or for "" at the host's own kernel.
func FindKernel(file string) (k Kernel, err error) {
	if file == "" {
		var host unix.Utsname
		_ = unix.Uname(&host) // it fails only for a bad pointer
		release := unix.ByteSliceToString(host.Release[:])
		if file = "/lib/modules/" + release + "/vmlinuz"; unix.Access(file, unix.F_OK) != nil {
			file = "/boot/vmlinuz-" + release
		}
	}
	if k.File, err = filepath.EvalSymlinks(file); err == nil {
		err = unix.Access(k.File, unix.R_OK)
	}
	if errors.Is(err, fs.ErrPermission) {
		return k, fmt.Errorf("this user may not read the kernel; run: sudo chmod a+r %s", file)
	} else if err != nil {
		return k, fmt.Errorf("the kernel %s: %w; install a distribution's kernel package, and name its vmlinuz with vm-kernel", file, osutil.Cause(err))
	}
	// Beside the kernel, in the package that it was unpacked from, or installed.
	dir, version := filepath.Dir(k.File), strings.TrimPrefix(filepath.Base(k.File), "vmlinuz-")
	for _, modules := range []string{dir, dir + "/../lib/modules/" + version, dir + "/../usr/lib/modules/" + version, "/lib/modules/" + version} {
		if builtIn, err := os.ReadFile(modules + "/modules.builtin"); err == nil {
			k.Modules, err = findModules(filepath.Clean(modules), string(builtIn))
			return k, err
		}
	}
	return k, nil // it may have all built in; if not, the guest says what is missing
}

func findModules(dir, builtIn string) ([]string, error) {
	table, err := os.ReadFile(dir + "/modules.dep")
	if err != nil {
		return nil, fmt.Errorf("%s has no modules.dep; run depmod for that kernel", dir)
	}
	files, err := loadOrder(string(table), builtIn)
	if err != nil {
		return nil, fmt.Errorf("the kernel of %s %w; install the rest of its modules, or name a generic kernel with vm-kernel", dir, err)
	}
	for i, file := range files {
		files[i] = filepath.Join(dir, file)
	}
	return files, nil
}

// loadOrder reads modules.dep, where each module is followed by all that it
// needs, the first to load last.
func loadOrder(table, builtIn string) (files []string, err error) {
	lineOf := func(list, driver string) (words []string) {
		for line := range strings.Lines(list) {
			file, needs, _ := strings.Cut(strings.TrimSpace(line), ":")
			if name, _, _ := strings.Cut(path.Base(file), "."); strings.ReplaceAll(name, "-", "_") == driver {
				return append([]string{file}, strings.Fields(needs)...)
			}
		}
		return nil
	}
	for _, driver := range drivers {
		needed := lineOf(table, driver)
		if needed == nil && lineOf(builtIn, driver) == nil {
			return nil, fmt.Errorf("lacks %s", driver)
		}
		for _, file := range slices.Backward(needed) {
			if !filepath.IsLocal(file) {
				return nil, fmt.Errorf("has a module elsewhere, at %s", file)
			} else if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}
