// Package landlock confines the calling thread with all that the kernel's
// Landlock offers.
package landlock

import (
	"errors"
	"fmt"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The first ABI versions that have a feature.
const (
	Renames      = 2
	Network      = 4
	ScopedSignal = 6
)

// Pretend is the version that a test wants ABI to report, or 0.
var Pretend int

// ABI returns the kernel's Landlock version, or 0 if it has none.
func ABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	if Pretend != 0 {
		return min(abi, Pretend)
	}
	return abi
}

// Policy is all that stays accessible. A path that does not exist is skipped.
type Policy struct {
	Off     bool // the operator chose to do without
	ABI     int
	Read    []string // to read and execute
	Devices []string // to read and write, but not to add to
	Write   []string
	NoTCP   bool
}

const (
	read     = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	device   = ll.AccessFSReadFile | ll.AccessFSReadDir | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	write    = ^uint64(ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	forFiles = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

func (p Policy) handled() ll.RulesetAttr {
	attr := ll.RulesetAttr{HandledAccessFS: ll.AccessFSRefer<<1 - 1}
	for since, access := range map[int]uint64{3: ll.AccessFSTruncate, 5: ll.AccessFSIoctlDev, 9: ll.AccessFSResolveUnix} {
		if p.ABI >= since {
			attr.HandledAccessFS |= access
		}
	}
	if p.NoTCP {
		attr.HandledAccessNet = ll.AccessNetBindTCP | ll.AccessNetConnectTCP
	}
	if p.ABI >= ScopedSignal {
		attr.Scoped = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
	}
	return attr
}

// Restrict applies the policy to the calling thread and all that it starts.
func (p Policy) Restrict() error {
	if p.Off {
		return nil
	}
	attr := p.handled()
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	for access, paths := range map[uint64][]string{read: p.Read, device: p.Devices, write: p.Write} {
		for _, path := range paths {
			if err := allow(ruleset, path, access&attr.HandledAccessFS); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

func allow(ruleset int, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= forFiles
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: access, ParentFd: fd}, 0)
}
