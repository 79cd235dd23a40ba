package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress shows on a terminal how much has been read, once that takes a while.
type progress struct {
	off   bool
	mu    sync.Mutex // files are read beside one another
	next  time.Time
	bytes int64
	shown bool
}

// newProgress stays silent if the results go to the terminal as they come.
func newProgress(resultsToStdout bool) *progress {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	return &progress{off: !isTerminal(os.Stderr) || (resultsToStdout && isTerminal(os.Stdout)), next: time.Now().Add(500 * time.Millisecond)}
}

func (p *progress) add(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes += int64(n); !p.off && time.Now().After(p.next) {
		fmt.Fprintf(os.Stderr, "\rfumehood: %d MB read", p.bytes/1e6)
		p.next, p.shown = time.Now().Add(100*time.Millisecond), true
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.shown = false
	}
}
