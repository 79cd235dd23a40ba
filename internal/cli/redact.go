package cli

import (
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
		Long: `Mask the secrets in a stream, in files or directories, and inside zip, gzip and
tar. With no PATH it copies stdin to stdout, line by line. The input is never
changed.`,
		Example: "  make test 2>&1 | fumehood redact\n  fumehood redact --out clean logs.zip build/logs",
	}
	learnSecrets := a.addSecretSettings(cmd)
	out := cmd.Flags().String("out", "", "Write the files into `DIR` instead of to stdout")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		b, err := learnSecrets()
		if err != nil {
			return err
		}
		return a.redact(b, paths, *out)
	}
	return cmd
}

func (a *app) redact(b *trust.Boundary, paths []string, out string) error {
	if err := checkInputs(b, paths); err != nil {
		return err
	}
	s := scan.Scanner{Redactor: a.redactor()}
	switch {
	case out != "" && len(paths) == 0:
		return errors.New("out needs the files to redact; for a pipe, redirect stdout instead")
	case out != "":
		return a.redactInto(s, paths, b.Locate(out))
	case len(paths) == 0:
		return s.Copy(os.Stdout, os.Stdin, "")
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
	for _, path := range paths {
		if err := scan.Walk(path, func(in scan.Input) error { return s.CopyInput(os.Stdout, in, meter.add) }); err != nil {
			return err
		}
	}
	return nil
}

// redactInto puts the contents of a lone directory into out, and otherwise each
// path under its own name.
func (a *app) redactInto(s scan.Scanner, paths []string, out trust.Path) error {
	if err := checkApart(paths, out.String()); err != nil {
		return err
	}
	root, err := out.MakeDir(0o755)
	if err != nil {
		return err
	}
	defer root.Close()
	var masks, withheld, links int
	s.OnFinding = func(f scan.Finding) {
		if f.Rule == redact.Unscanned {
			withheld++
		} else {
			masks++
		}
	}
	meter, written := newProgress(false), map[string]bool{}
	for _, path := range paths {
		err = errors.Join(err, scan.Walk(path, func(in scan.Input) error {
			name := in.Name
			if absolute, _ := filepath.Abs(path); len(paths) > 1 && in.Path != path {
				name = filepath.Join(filepath.Base(absolute), name)
			}
			name = s.Redactor.Sprintf("%s", name).String()
			name = filepath.FromSlash(safeFileName.Replace(filepath.ToSlash(name)))
			if in.Link {
				links++
				return nil
			} else if written[name] {
				return fmt.Errorf("another input is also named %s; redact them into different directories", name)
			}
			err := scan.WriteAtomically(root, name, func(w io.Writer) error { return s.CopyInput(w, in, meter.add) })
			if err == nil {
				written[name] = true
			}
			return err
		}))
	}
	meter.clear()
	a.say("wrote %s to %s, with %s masked", count(len(written), "file"), out, count(masks, "secret"))
	if withheld+links > 0 {
		a.say("left out %s, and %s too costly to scan", count(links, "symbolic link"), count(withheld, "passage"))
	}
	return err
}

// checkApart makes sure that no output can replace an input, or become one.
func checkApart(paths []string, out string) error {
	target := trust.Real(out)
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return err
		}
		if input := trust.Real(path); trust.Within(input, target) || trust.Within(target, input) {
			return fmt.Errorf("%s and the output directory %s overlap; choose one apart from the input", path, out)
		}
	}
	return nil
}

// safeFileName keeps a mask in a name from being refused by Windows or by an upload.
var safeFileName = strings.NewReplacer("[REDACTED:", "[REDACTED_")

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
