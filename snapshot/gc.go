package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Freed counts what [Store.GC] removed.
type Freed struct {
	Snapshots int
	Objects   int
	Bytes     int64 // in those objects
	Abandoned int   // trees of processes that were killed
}

// GC removes the snapshots that no open [Tree] holds and that were last
// created at least unusedFor ago, those whose manifests are damaged, and every
// object that the rest do not need. It waits for snapshots that are being
// created, and makes new ones wait.
func (s *Store) GC(ctx context.Context, unusedFor time.Duration) (Freed, error) {
	var freed Freed
	if err := s.checkLayout(); err != nil {
		return freed, err
	}
	var clearErr error
	freed.Abandoned, clearErr = s.clearAbandoned()
	unlock, err := s.lock(ctx, exclusive)
	if err != nil {
		return freed, err
	}
	defer unlock()
	// Manifests go first, so that a kill never leaves one without its objects.
	needed, err := s.removeManifests(ctx, unusedFor, &freed)
	if err == nil {
		err = s.removeObjects(ctx, needed, &freed)
	}
	return freed, errors.Join(err, clearErr)
}

// removeManifests returns the names of the objects that the kept ones need.
func (s *Store) removeManifests(ctx context.Context, unusedFor time.Duration, freed *Freed) (map[string]bool, error) {
	files, err := os.ReadDir(s.path(manifestsDir))
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m, keep, err := s.worthKeeping(file, unusedFor)
		if err != nil {
			return nil, err
		}
		if !keep {
			if err := os.RemoveAll(s.path(manifestsDir, file.Name())); err != nil {
				return nil, err
			}
			freed.Snapshots++
		}
		for _, e := range m {
			needed[e.objectName()] = true
		}
	}
	return needed, nil
}

func (s *Store) worthKeeping(manifest fs.DirEntry, unusedFor time.Duration) (m Manifest, keep bool, err error) {
	d, err := ParseDigest(manifest.Name())
	if err != nil || d.hex() != manifest.Name() || !manifest.Type().IsRegular() {
		return nil, false, nil
	}
	info, err := manifest.Info()
	if err != nil {
		return nil, false, err
	}
	if unusedFor <= 0 || time.Since(info.ModTime()) >= unusedFor {
		unlock, err := tryLock(s.path(manifestsDir, manifest.Name()), exclusive)
		if err == nil {
			unlock()
		}
		if !errors.Is(err, errLocked) {
			return nil, false, err
		}
	}
	if m, err = s.Manifest(d); errors.Is(err, ErrDamaged) {
		return nil, false, nil
	}
	return m, true, err
}

func (s *Store) removeObjects(ctx context.Context, needed map[string]bool, freed *Freed) error {
	names, err := readNames(s.path(objectsDir))
	if err != nil {
		return err
	}
	for _, name := range names {
		if needed[name] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		path := s.path(objectsDir, name)
		info, err := os.Lstat(path)
		if err == nil {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return err
		}
		freed.Objects++
		freed.Bytes += info.Size()
	}
	return nil
}

// clearAbandoned removes the trees that no living process has locked.
func (s *Store) clearAbandoned() (cleared int, err error) {
	names, err := readNames(s.path(runsDir))
	for _, name := range names {
		run := s.path(runsDir, name)
		unlock, lockErr := tryLock(run, exclusive)
		if lockErr != nil {
			continue // in use, or just removed
		}
		if removeErr := removeAll(run); removeErr != nil {
			err = errors.Join(err, removeErr)
		} else {
			cleared++
		}
		unlock()
	}
	return cleared, err
}
