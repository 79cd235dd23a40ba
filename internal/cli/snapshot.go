package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/units"
	"github.com/fumehood/fumehood/snapshot"
)

// snapshots holds the flags of the snapshot commands.
type snapshots struct {
	*app
	dir     string
	include []string
	maxAge  string
}

func (a *app) snapshotCommand() *cobra.Command {
	s := &snapshots{app: a}
	sub := func(use, short string, args cobra.PositionalArgs, run func(context.Context, *snapshot.Store, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, PreRunE: needsLinux, RunE: func(cmd *cobra.Command, args []string) error {
			store, err := s.open(cmd.Context())
			if err != nil {
				return err
			}
			return run(cmd.Context(), store, args)
		}}
	}
	create := sub("create [DIR]", "Store the files that git tracks, or all in a plain directory, and print their digest", cobra.MaximumNArgs(1), s.create)
	verify := sub("verify DIGEST", "Check a stored snapshot; exit 1 if it is damaged", cobra.ExactArgs(1), s.verify)
	diff := sub("diff DIGEST DIR", "List how a directory differs from a snapshot; exit 1 if it does", cobra.ExactArgs(2), s.diff)
	gc := sub("gc", "Remove the snapshots that have not been used for a while", cobra.NoArgs, s.gc)
	for _, cmd := range []*cobra.Command{create, diff} {
		cmd.Flags().StringArrayVar(&s.include, "include", nil, "A `GLOB` of untracked files to take as well; repeatable")
	}
	gc.Flags().StringVar(&s.maxAge, "max-age", "7d", "Keep what was used within this `DURATION`; with 0, only what is in use")

	cmd := &cobra.Command{
		Use: "snapshot", Short: "Create, check and clear content-addressed snapshots", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&s.dir, "store", "", "The store's `DIR` (default: fumehood in the user's cache)")
	cmd.AddCommand(create, verify, diff, gc)
	return cmd
}

func (s *snapshots) open(ctx context.Context) (*snapshot.Store, error) {
	if s.dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; name a store with --store", err)
		}
		s.dir = filepath.Join(cache, "fumehood")
	}
	path, err := locate(ctx, s.dir)
	if err == nil {
		err = path.CheckUncommitted()
	}
	if err != nil {
		return nil, err
	}
	return snapshot.Open(path.String())
}

func (s *snapshots) source(ctx context.Context, dir string) (snapshot.Source, error) {
	b, err := checkout.FindBoundary(ctx, dir, false)
	if err == nil {
		err = b.Locate(s.dir).CheckUncommitted()
	}
	if err != nil {
		return snapshot.Source{}, err
	}
	c, err := checkout.Open(ctx, checkout.Options{Boundary: b})
	if err != nil {
		return snapshot.Source{}, err
	}
	files, err := c.Files(ctx, s.include)
	for _, note := range c.Notes {
		s.say("%s", note)
	}
	return snapshot.Files(c.Dir, files), err
}

func (s *snapshots) create(ctx context.Context, store *snapshot.Store, args []string) error {
	source, err := s.source(ctx, append(args, ".")[0])
	if err != nil {
		return err
	}
	digest, err := store.Add(ctx, source, snapshot.Options{})
	if err != nil {
		return err
	}
	_, err = fmt.Println(digest)
	return err
}

func (s *snapshots) verify(ctx context.Context, store *snapshot.Store, args []string) error {
	digest, err := store.Resolve(args[0])
	if err != nil {
		return err
	}
	damaged, err := store.Verify(ctx, digest)
	if err != nil && !errors.Is(err, snapshot.ErrDamaged) {
		return err
	}
	out := s.stdout()
	for _, entry := range damaged {
		fmt.Fprintln(out, "damaged", textfile.Words([]string{entry.Path}))
	}
	if err == nil {
		fmt.Fprintln(out, "ok", digest)
		return out.Close()
	}
	s.say("%v; creating the snapshot again repairs it", err)
	return errors.Join(out.Close(), exitWith(exitFound))
}

func (s *snapshots) diff(ctx context.Context, store *snapshot.Store, args []string) error {
	digest, err := store.Resolve(args[0])
	if err != nil {
		return err
	}
	before, err := store.Manifest(digest)
	if err != nil {
		return err
	}
	source, err := s.source(ctx, args[1])
	if err != nil {
		return err
	}
	after, err := snapshot.Hash(ctx, source, snapshot.Options{})
	if err != nil {
		return err
	}
	out, changes := s.stdout(), snapshot.Diff(before, after)
	for _, c := range changes {
		how := "modified"
		if c.Old == nil {
			how = "added"
		} else if c.New == nil {
			how = "deleted"
		}
		fmt.Fprintln(out, how, textfile.Words([]string{c.Path}))
	}
	if err := out.Close(); err != nil || len(changes) == 0 {
		return err
	}
	return exitWith(exitFound)
}

func (s *snapshots) gc(ctx context.Context, store *snapshot.Store, _ []string) error {
	maxAge, err := units.Duration(s.maxAge)
	if isZero := strings.TrimRight(s.maxAge, "smhd") == "0"; err != nil && !isZero {
		return fmt.Errorf("max-age: %w, or 0", err)
	}
	freed, err := store.GC(ctx, maxAge)
	if err == nil {
		s.say("removed %s and %s (%.1f MB)", count(freed.Snapshots, "snapshot"), count(freed.Objects, "object"), float64(freed.Bytes)/1e6)
	}
	return err
}
