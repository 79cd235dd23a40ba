package vm

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/guest"
	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// An image is what a machine starts from. Its files are sealed in memory, so no
// guest can change them for the next, and none is left behind.
type image struct{ program, kernel, initramfs *os.File }

var images = struct {
	sync.Mutex
	byKernel map[string]*image
}{byKernel: map[string]*image{}}

// imageOf makes each image once.
func imageOf(kernel string) (_ *image, err error) {
	images.Lock()
	defer images.Unlock()
	if images.byKernel[kernel] == nil {
		images.byKernel[kernel], err = newImage(kernel)
	}
	return images.byKernel[kernel], err
}

func newImage(name string) (*image, error) {
	kernel, err := FindKernel(name)
	if err != nil {
		return nil, err
	}
	program, loader, err := readSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program for the guest: %w", err)
	}
	var initramfs archive
	initramfs.add("/init", 0o100755, program)
	for i, module := range kernel.Modules {
		initramfs.addFile(fmt.Sprintf("%s/%02d-%s", guest.Modules, i, path.Base(module)), module)
	}
	if loader != "" {
		initramfs.addFile(loader, loader)
		for library := range loadedLibraries() {
			initramfs.addFile(library, library)
		}
	}
	initramfs.add("TRAILER!!!", 0, nil)
	vmlinuz, err := os.ReadFile(kernel.File)
	errs := []error{initramfs.err, err}
	seal := func(content []byte) *os.File {
		file, err := sealed(content)
		errs = append(errs, err)
		return file
	}
	made := &image{seal(program), seal(vmlinuz), seal(initramfs.Bytes())}
	if err := errors.Join(errs...); err != nil {
		osutil.CloseAll(made.program, made.kernel, made.initramfs)
		return nil, fmt.Errorf("making the guest's initramfs: %w", err)
	}
	return made, nil
}

// readSelf returns this program up to its symbols, which a guest would only have
// to copy, and its dynamic loader if it has one.
func readSelf() (program []byte, loader string, err error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, "", err
	}
	defer self.Close()
	file, err := elf.NewFile(self)
	if err != nil {
		return nil, "", err
	}
	var end uint64
	for _, segment := range file.Progs {
		if end = max(end, segment.Off+segment.Filesz); segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open()) // a failed read fails again below
			loader = unix.ByteSliceToString(name)
		}
	}
	program = make([]byte, end)
	_, err = self.ReadAt(program, 0)
	return program, loader, err
}

func loadedLibraries() map[string]bool {
	table, _ := os.ReadFile("/proc/self/maps")
	found := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		if _, file, _ := strings.Cut(strings.TrimSpace(line), " /"); strings.Contains(path.Base(file), ".so") {
			found["/"+file] = true
		}
	}
	return found
}

func sealed(content []byte) (*os.File, error) {
	file, err := osutil.File(unix.MemfdCreate("fumehood", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING))
	if err == nil {
		_, err = file.Write(content)
	}
	if err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	return file, err
}

// archive is cpio's "newc" format, from which a kernel fills its first root.
type archive struct {
	bytes.Buffer
	err error
}

func (a *archive) add(name string, mode int, content []byte) {
	if dir := path.Dir(name); len(dir) > 1 {
		a.add(dir, 0o040755, nil)
	}
	align := func() { a.Write(make([]byte, -a.Len()&3)) }
	// Inode, mode, owner, group, links, time, size, four device numbers, the name's size, a checksum.
	fmt.Fprintf(a, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", 0, mode, 0, 1, 0, len(content), 0, len(name)+1, 0, name)
	align()
	a.Write(content)
	align()
}

func (a *archive) addFile(name, source string) {
	content, err := os.ReadFile(source)
	a.add(name, 0o100755, content)
	a.err = errors.Join(a.err, err)
}
