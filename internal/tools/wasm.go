package tools

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"github.com/fumehood/fumehood/runner"
)

const (
	// wasmCommand is the first argument with which this binary runs a module:
	// wasmCommand DIR PAGES NAME [ARG...].
	wasmCommand = "__wasm-tool"
	moduleFile  = "module.wasm"
	wasmPage    = 64 << 10
)

// prepareWasm compiles the module out here, where the operator's file is all
// there is, into a directory that calls see read-only. Compiled code is native
// code, so no call may have a way to write it.
func (p *program) prepareWasm(ctx context.Context, cacheDir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sum := sha256.Sum256(p.module)
	dir, pages := filepath.Join(cacheDir, hex.EncodeToString(sum[:])), uint32(p.memory/wasmPage)
	if err := fillCache(ctx, dir, p.module, pages); err != nil {
		// What an earlier run left may be damaged.
		if err = errors.Join(os.RemoveAll(dir), fillCache(ctx, dir, p.module, pages)); err != nil {
			return err
		}
	}
	p.prefix = []string{self, wasmCommand, dir, strconv.FormatUint(uint64(pages), 10), p.name}
	p.sandbox.Mounts = append(slices.Clip(p.sandbox.Mounts), runner.Mount{Source: self}, runner.Mount{Source: dir})
	// The one program that starts is this binary, and a module cannot start another.
	p.sandbox.ReadOnly, p.sandbox.Scratch, p.sandbox.Rules = true, nil, runner.Rules{}
	return nil
}

func fillCache(ctx context.Context, dir string, module []byte, pages uint32) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp := filepath.Join(dir, rand.Text()) // another run may be reading the module
	if err := os.WriteFile(temp, module, 0o600); err != nil {
		return err
	}
	if err := os.Rename(temp, filepath.Join(dir, moduleFile)); err != nil {
		return err
	}
	runtime, _, err := compile(ctx, dir, module, pages)
	if err != nil {
		return err
	}
	return errors.Join(runtime.Close(ctx), makeReadable(dir))
}

// makeReadable opens dir to the sandbox's user. Its parent keeps others out.
func makeReadable(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o755)
		} else if err == nil {
			err = os.Chmod(path, 0o644)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // another run's temporary file
		}
		return err
	})
}

func compile(ctx context.Context, dir string, module []byte, pages uint32) (wazero.Runtime, wazero.CompiledModule, error) {
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return nil, nil, err
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(pages))
	compiled, err := runtime.CompileModule(ctx, module)
	if err == nil {
		err = checkCommand(compiled)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("not a WASI preview 1 command that fits its max-memory: %w", err), runtime.Close(ctx))
	}
	return runtime, compiled, nil
}

func checkCommand(compiled wazero.CompiledModule) error {
	for _, function := range compiled.ImportedFunctions() {
		if module, name, _ := function.Import(); module != wasi_snapshot_preview1.ModuleName {
			return fmt.Errorf("it imports %q from %q", name, module)
		}
	}
	if compiled.ExportedFunctions()["_start"] == nil {
		return errors.New("it exports no _start")
	}
	return nil
}

// Init must be called at the start of main. In a process that was started to
// run a Wasm tool it does so, and exits.
func Init() {
	if len(os.Args) < 5 || os.Args[1] != wasmCommand {
		return
	}
	err := runModule(context.Background(), os.Args[2], os.Args[3], os.Args[4:])
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		os.Exit(int(min(exit.ExitCode(), 255)))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "wasm:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// runModule shows the module the working directory, read-only, as its root.
// The sandbox around this process keeps the time limit.
func runModule(ctx context.Context, dir, pageLimit string, args []string) error {
	pages, err := strconv.ParseUint(pageLimit, 10, 32)
	if err != nil {
		return err
	}
	module, err := os.ReadFile(filepath.Join(dir, moduleFile))
	if err != nil {
		return err
	}
	runtime, compiled, err := compile(ctx, dir, module, uint32(min(pages, maxWasmMemory/wasmPage)))
	if err != nil {
		return err
	}
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, runtime); err != nil {
		return err
	}
	_, err = runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().
		WithArgs(args...).WithStdout(os.Stdout).WithStderr(os.Stderr).
		WithFSConfig(wazero.NewFSConfig().WithReadOnlyDirMount(".", "/")).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader))
	return err
}
