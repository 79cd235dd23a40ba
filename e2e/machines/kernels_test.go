//go:build machines

package machines

import "testing"

func TestOnDebian12(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "namespaces", "") })
	t.Run("conformance", func(t *testing.T) { user.conformance(t, "namespaces") })
}

func TestWithRestrictedUserNamespaces(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "sudo", "") })
	t.Run("conformance", func(t *testing.T) { user.conformance(t, "sudo") })
}

func TestOnArm64(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "namespaces", "") })
	for _, tier := range []string{"namespaces", "sudo", "landlock"} {
		t.Run(tier, func(t *testing.T) { user.conformance(t, tier) })
	}
}
