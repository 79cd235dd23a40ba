//go:build linux

package e2e

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestInTheLandlockTierTheBrokerServesNoOtherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can be two users; TestOnlyOneUserIsServed needs one")
	}
	cmd := newLocal(t, oneFile).call(`echo "${HTTPS_PROXY#*@}"; sleep 600`, "--isolation", "landlock").Command(t)
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, err := url.Parse("//" + strings.TrimSpace(line))
	if err != nil || address.Hostname() != "127.0.0.1" {
		t.Fatalf("the broker is at %q, %v", line, err)
	}
	for uid, want := range map[uint32]bool{0: true, 65534: false} {
		client := exec.Command("bash", "-c", `exec 3<>/dev/tcp/127.0.0.1/$0; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3`, address.Port())
		client.Env, client.Dir = []string{"PATH=/usr/bin:/bin"}, "/"
		client.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
		if reply, _ := client.CombinedOutput(); strings.Contains(string(reply), "fumehood: ") != want {
			t.Errorf("uid %d got %q", uid, reply)
		}
	}
}

func TestTheExampleCeilingBoundsGateways(t *testing.T) {
	l, key := newLocal(t, oneFile), "OPENAI_API_KEY="+testkit.Secret()
	ceiling := "FUMEHOOD_CEILING=" + filepath.Join(testkit.ModuleRoot(), "examples", "self-hosted", "ceiling.yml")
	run := func(status int, env ...string) string {
		l.env = slices.Concat(env, []string{key})
		return l.run(status, "true", "--provider", "openai").Stderr
	}
	run(0, ceiling)
	run(0, ceiling, "OPENAI_BASE_URL=https://llm.mirror.example.com/v1")
	run(0, "OPENAI_BASE_URL=https://llm.example.com/v1")
	testkit.Contains(t, run(125, ceiling, "OPENAI_BASE_URL=https://llm.example.com/v1"), "base URL", "llm.example.com", "ceiling")
}
