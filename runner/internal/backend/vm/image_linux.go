package vm

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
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
	const self = "/proc/self/exe"
	size, loader, err := examineProgram(self)
	if err != nil {
		return nil, fmt.Errorf("reading this program for the guest: %w", err)
	}
	program, vmlinuz, initramfs := newMemoryFile(), newMemoryFile(), newMemoryFile()
	var copying sync.WaitGroup
	copying.Go(func() { program.copy(self, size); vmlinuz.copy(kernel.File, math.MaxInt64) })
	initramfs.addFile("/init", self, size)
	for i, module := range kernel.Modules {
		initramfs.addFile(fmt.Sprintf("%s/%02d-%s", guest.Modules, i, path.Base(module)), module, math.MaxInt64)
	}
	for library := range librariesOf(loader) {
		initramfs.addFile(library, library, math.MaxInt64)
	}
	initramfs.addHeader("TRAILER!!!", 0, 0)
	copying.Wait()
	if err := errors.Join(program.seal(), vmlinuz.seal(), initramfs.seal()); err != nil {
		osutil.CloseAll(program.File, vmlinuz.File, initramfs.File)
		return nil, fmt.Errorf("making the guest's initramfs: %w", err)
	}
	return &image{program.File, vmlinuz.File, initramfs.File}, nil
}

// examineProgram returns its size without its symbols, which a guest would only
// have to copy, and its dynamic loader if it has one.
func examineProgram(name string) (size int64, loader string, err error) {
	file, err := elf.Open(name)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if size = max(size, int64(segment.Off+segment.Filesz)); segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			if loader = unix.ByteSliceToString(name); err != nil {
				return 0, "", err
			}
		}
	}
	return size, loader, nil
}

// librariesOf returns a loader, if there is one, and all that it has loaded for this process.
func librariesOf(loader string) map[string]bool {
	if loader == "" {
		return nil
	}
	table, _ := os.ReadFile("/proc/self/maps")
	found := map[string]bool{loader: true}
	for line := range strings.Lines(string(table)) {
		if _, file, _ := strings.Cut(strings.TrimSpace(line), " /"); strings.Contains(path.Base(file), ".so") {
			found["/"+file] = true
		}
	}
	return found
}

// A memoryFile is being written. The first error sticks.
type memoryFile struct {
	*os.File
	err error
}

func newMemoryFile() *memoryFile {
	file, err := osutil.File(unix.MemfdCreate("fumehood", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING))
	return &memoryFile{file, err}
}

func (m *memoryFile) note(_ int64, err error) { m.err = cmp.Or(m.err, err) }

func (m *memoryFile) copy(name string, most int64) {
	source, err := os.Open(name)
	if m.note(0, err); err == nil {
		m.note(io.Copy(m.File, io.LimitReader(source, most)))
		source.Close()
	}
}

func (m *memoryFile) seal() error {
	_, err := unix.FcntlInt(m.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	return cmp.Or(m.err, err)
}

// addHeader begins an entry of cpio's "newc" format, from which a kernel fills its first root.
func (m *memoryFile) addHeader(name string, mode int, size int64) {
	if dir := path.Dir(name); len(dir) > 1 {
		m.addHeader(dir, 0o040755, 0)
	}
	// Inode, mode, owner, group, links, time, size, four device numbers, the name's size, a checksum.
	header := fmt.Sprintf("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", 0, mode, 0, 1, 0, size, 0, len(name)+1, 0, name)
	m.note(io.Copy(m.File, strings.NewReader(header)))
	m.align(int64(len(header)))
}

func (m *memoryFile) align(written int64) {
	m.note(io.CopyN(m.File, strings.NewReader("\x00\x00\x00"), -written&3))
}

func (m *memoryFile) addFile(name, source string, most int64) {
	info, err := os.Stat(source)
	if m.note(0, err); err == nil {
		size := min(info.Size(), most)
		m.addHeader(name, 0o100755, size)
		m.copy(source, size)
		m.align(size)
	}
}
