//go:build !linux

package checkout

import "os/exec"

func tieToUs(*exec.Cmd) (release func()) { return func() {} }
