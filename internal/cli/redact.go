package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

func (a *app) redactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redact [flags] [PATH...]",
		Short: "Mask the secrets in a stream, in files or in archives",
		Long: `Mask the secrets in a stream, in files or directories, and inside zip, tar,
gzip, xz, zstd and lz4. With no PATH it copies stdin to stdout as it comes. The
input is never changed.`,
		Example: "  make test 2>&1 | fumehood redact\n  fumehood redact --out clean logs.zip build/logs",
	}
	learnSecrets := a.addSecretSettings(cmd)
	out := cmd.Flags().String("out", "", "Write the files into `DIR` instead of to stdout")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		b, err := learnSecrets()
		if err != nil {
			return err
		}
		return interruptible(cmd.Context(), func(ctx context.Context) error {
			switch {
			case *out == "":
				return a.redactToStdout(ctx, b, paths)
			case len(paths) == 0:
				return errors.New("out needs the files to redact; for a pipe, redirect stdout instead")
			}
			_, err := a.redactInto(ctx, b, selection{paths: paths, absent: errAbsent}, *out)
			return err
		})
	}
	return cmd
}

func (a *app) redactToStdout(ctx context.Context, b *trust.Boundary, paths []string) error {
	if err := checkInputs(b, paths); err != nil {
		return err
	}
	keepMemoryLow()
	s := scan.Scanner{Redactor: a.redactor()}
	if len(paths) == 0 {
		return s.CopyStream(ctx, os.Stdout, os.Stdin, "")
	}
	stdout, _ := os.Stdout.Stat()
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil {
			return err
		} else if info.IsDir() {
			return fmt.Errorf("%s is a directory; say where its redacted copy goes with --out DIR", path)
		} else if info.Mode().IsRegular() && os.SameFile(info, stdout) {
			return fmt.Errorf("%s is also the output; write to another file", path)
		}
	}
	meter := newProgress(true)
	defer meter.clear()
	for in, err := range walkAll(paths) {
		if err != nil {
			return err
		} else if err := s.CopyInput(ctx, os.Stdout, in, meter.add); err != nil {
			return fmt.Errorf("%s: %w", in.Path, err)
		}
	}
	return nil
}

// redactInto writes the redacted copies of files into out, and returns how many
// they are. One that fails does not cost the others.
func (a *app) redactInto(ctx context.Context, b *trust.Boundary, files selection, out string) (written int, err error) {
	dir := b.Locate(out)
	if err := files.check(b, dir.String()); err != nil {
		return 0, err
	}
	root, err := dir.MakeDir(0o755)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	keepMemoryLow()
	var inFile, masks, withheld, links int
	s := scan.Scanner{Redactor: a.redactor(), OnFinding: func(f scan.Finding) {
		if f.Rule == redact.Unscanned {
			withheld++
		} else {
			inFile++
		}
	}}
	meter := newProgress(false)
	err = s.Each(ctx, a.apart(files.inputs(dir.String())), func(s scan.Scanner, in scan.Input) error {
		if in.Link {
			return nil
		}
		return scan.WriteAtomically(ctx, root, a.nameOfCopy(in), func(w io.Writer) error { return s.CopyInput(ctx, w, in, meter.add) })
	}, func(in scan.Input, err error) {
		if in.Link {
			links++
		} else if err == nil {
			written, masks = written+1, masks+inFile
		}
		inFile = 0
	})
	meter.clear()
	a.say("wrote %s to %s, with %s masked", count(written, "file"), dir, count(masks, "secret"))
	if withheld+links > 0 {
		a.say("left out %s, and %s too costly to scan", count(links, "symbolic link"), count(withheld, "passage"))
	}
	return written, err
}

func (a *app) nameOfCopy(in scan.Input) string {
	return filepath.FromSlash(safeFileName.Replace(filepath.ToSlash(a.redactor().Sprintf("%s", in.Name).String())))
}

// apart turns an input into an error if its copy would replace an earlier one's.
func (a *app) apart(inputs scan.Inputs) scan.Inputs {
	return func(yield func(scan.Input, error) bool) {
		taken := map[string]bool{}
		for in, err := range inputs {
			if err == nil && !in.Link {
				name := a.nameOfCopy(in)
				if taken[name] {
					err = fmt.Errorf("%s: another input is also named %s; redact them into different directories", in.Path, name)
				}
				taken[name] = true
			}
			if !yield(in, err) {
				return
			}
		}
	}
}

// safeFileName keeps a mask in a name from being refused by Windows or by an upload.
var safeFileName = strings.NewReplacer("[REDACTED:", "[REDACTED_")

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
