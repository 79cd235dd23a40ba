package testkit

import (
	"fmt"
	"net"
	"os"
	"slices"
)

// RequireOffline ends the tests unless loopback is their only network, as the
// script arranges. It is for tests whose programs call home.
func RequireOffline(script string) {
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		fmt.Fprintln(os.Stderr, "these tests need a network with only loopback; run", script)
		os.Exit(1)
	}
}
