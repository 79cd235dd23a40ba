//go:build !linux

package snapshot

import (
	"context"
	"errors"
	"fmt"
)

func needsLinux() error { return fmt.Errorf("snapshots need Linux: %w", errors.ErrUnsupported) }

func makePrivate(string) error { return needsLinux() }

func mkdirBeneath(_, _ string) error { return needsLinux() }

func tryLock(string, lockMode) (func(), error) { return nil, needsLinux() }

func capture(context.Context, Source, Options, *destination) (Manifest, error) {
	return nil, needsLinux()
}

func (*Store) findDamaged(context.Context, Manifest) ([]Entry, error) { return nil, needsLinux() }

func (Manifest) unlink(string) {}
