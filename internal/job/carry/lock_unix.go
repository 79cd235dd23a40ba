//go:build unix

package carry

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func lock(name string) (release func() error, err error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another step is using the job's files (%w); run such steps one after another", err), file.Close())
	}
	return file.Close, nil
}
