package mount

import (
	"fmt"
	"testing"
)

const mountinfo = `1 1 8:1 / / rw - ext4 /dev/vda rw
20 1 8:1 /opt /my\040tools rw - ext4 /dev/vda rw
21 20 0:30 / /my\040tools/a\134040 rw - tmpfs x rw
22 21 0:31 / /my\040tools/a\134040 rw - tmpfs x rw
23 22 0:32 / /my\040tools/a\134040/b rw - tmpfs x rw
24 1 0:33 / /my\040tools/of-another rw - tmpfs x rw
`

func TestMountsBeneath(t *testing.T) {
	found, err := mountsBeneath(mountinfo, "20")
	if got, want := fmt.Sprint(found, err), `map[/a\040:[21 22] /a\040/b:[23]] <nil>`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := mountsBeneath(mountinfo, "99"); err == nil {
		t.Error("a mount that is not listed has no error")
	}
}

func FuzzMountsBeneath(f *testing.F) {
	f.Add(mountinfo, "1")
	f.Fuzz(func(t *testing.T, table, top string) {
		found, _ := mountsBeneath(table, top)
		for name, ids := range found {
			if len(ids) == 0 || len(ids) > len(table) {
				t.Errorf("%q has %d mounts", name, len(ids))
			}
		}
	})
}
