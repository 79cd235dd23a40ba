//go:build !linux

package checkout

import "os/exec"

func killWithParent(*exec.Cmd) (release func()) { return func() {} }
