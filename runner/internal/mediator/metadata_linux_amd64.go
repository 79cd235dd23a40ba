package mediator

import "golang.org/x/sys/unix"

// legacyMetadataCalls are those that newer architectures lack.
func legacyMetadataCalls() map[uint32]metadataCall {
	const microsecond = 1000
	return map[uint32]metadataCall{
		unix.SYS_CHMOD:     {fd: none, path: 0, flags: none, value: 1, apply: setMode},
		unix.SYS_CHOWN:     {fd: none, path: 0, flags: none, value: 1, apply: keepOwner},
		unix.SYS_LCHOWN:    {fd: none, path: 0, flags: none, impliedFlags: unix.AT_SYMLINK_NOFOLLOW, value: 1, apply: keepOwner},
		unix.SYS_UTIME:     {fd: none, path: 0, flags: none, value: 1, apply: setTimes(0)},
		unix.SYS_UTIMES:    {fd: none, path: 0, flags: none, value: 1, apply: setTimes(microsecond)},
		unix.SYS_FUTIMESAT: {fd: 0, path: 1, flags: none, value: 2, apply: setTimes(microsecond)},
	}
}
