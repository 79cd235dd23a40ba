package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/fumehood/fumehood/runner/internal/order"
	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// streams connects a command's standard streams to the caller's.
type streams struct {
	theirs  []*os.File // stdin, stdout, stderr
	input   *os.File
	copying sync.WaitGroup
	leader  *order.Leader // nil without Command.StdoutFirst

	limit   int64
	written atomic.Int64
	abort   context.CancelCauseFunc
}

func openStreams(c Command, limit int64, abort context.CancelCauseFunc) (*streams, error) {
	ends, err := osutil.Pipes()
	if err != nil {
		return nil, err
	}
	s := &streams{theirs: []*os.File{ends[0][0], ends[1][1], ends[2][1]}, input: ends[0][1], limit: limit, abort: abort}
	if c.Stdout != nil && reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr {
		osutil.CloseAll(s.theirs[2])
		s.theirs[2] = s.theirs[1] // one pipe keeps the order
	}
	go s.feed(c.Stdin)
	if c.StdoutFirst {
		s.leader = order.Lead(ends[1][0], s.passer(c.Stdout))
		s.copying.Go(s.leader.Follow)
	} else {
		s.copying.Go(func() { s.copy(c.Stdout, ends[1][0]) })
	}
	s.copying.Go(func() { s.copy(c.Stderr, ends[2][0]) })
	return s, nil
}

// feed ends the command's input only where the caller's ends.
func (s *streams) feed(from io.Reader) {
	buffer := make([]byte, 32<<10)
	for first := true; from != nil; first = false {
		n, err := from.Read(buffer)
		if _, gone := s.input.Write(buffer[:n]); gone != nil { // a command need not read it all
			break
		}
		if errors.Is(err, io.EOF) || first && errors.Is(err, syscall.EBADF) { // which is how nohup says "no input"
			break
		} else if err != nil {
			s.abort(fmt.Errorf("reading the command's input: %w", err))
			return // the pipe stays open until the command is dead
		}
	}
	s.input.Close()
}

func (s *streams) copy(to io.Writer, from *os.File) {
	defer from.Close()
	pass, buffer := s.passer(to), make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		s.leader.CatchUp()
		pass(buffer[:n])
	}
}

// passer returns a function that writes output, within the limit.
func (s *streams) passer(to io.Writer) func([]byte) {
	return func(output []byte) {
		size := int64(len(output))
		if over := s.written.Add(size) - s.limit; s.limit > 0 && over > 0 {
			output = output[:max(size-over, 0)]
			s.abort(limitReached(LimitOutput))
		}
		if to == nil || len(output) == 0 {
			return
		}
		if _, err := to.Write(output); err != nil {
			s.abort(fmt.Errorf("writing the command's output: %w", err))
			to = nil
		}
	}
}

func (s *streams) wait() {
	s.copying.Wait()
	s.input.Close()
}
