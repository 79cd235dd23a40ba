package publish

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/fumehood/fumehood/internal/forge"
)

// settleTime is how long a write that was reported as failed may yet arrive.
const settleTime = 12 * time.Second

var errNotYet = errors.New("not yet")

// waitFor asks until done says yes or fails, or settleTime has passed.
func waitFor(ctx context.Context, done func() (bool, error)) (bool, error) {
	_, err := backoff.Retry(ctx, func() (bool, error) {
		if ok, err := done(); ok || err != nil {
			return ok, backoff.Permanent(err)
		}
		return false, errNotYet
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(settleTime))
	if errors.Is(err, errNotYet) {
		return false, nil
	}
	return err == nil, err
}

// createOnce makes something that must not be made twice. After a failure that
// leaves this open, it waits to see whether it exists, and only then tries again.
func createOnce(ctx context.Context, create func() error, exists func() (bool, error)) error {
	_, err := backoff.Retry(ctx, func() (bool, error) {
		err := create()
		if !errors.Is(err, forge.ErrUncertain) {
			return false, backoff.Permanent(err)
		}
		if found, lookErr := waitFor(ctx, exists); found {
			return true, nil
		} else if lookErr != nil {
			return false, backoff.Permanent(err)
		}
		return false, err
	}, backoff.WithMaxTries(3), backoff.WithMaxElapsedTime(3*settleTime))
	return err
}

// claimPrefix begins the second line of a step's comment while a run is about
// to begin threads.
const claimPrefix = "<!-- posting "

// takeTurn keeps two runs of a step from beginning the same threads, which no
// forge would prevent. Each writes its claim into the step's comment, along with
// its text; whose claim is there a moment later goes first, and its next write
// ends the turn. The claim of a run that died is waited out.
func (s *Step) takeTurn(ctx context.Context, text string) error {
	claim := fmt.Sprintf("%s%d -->", claimPrefix, rand.Uint32())
	holder := func() (string, error) {
		if err := s.refresh(ctx); err != nil || len(s.comments) == 0 {
			return "", err
		}
		_, rest, _ := strings.Cut(s.comments[0].Body, "\n")
		line, _, _ := strings.Cut(rest, "\n")
		return line, nil
	}
	for range 3 {
		if _, err := waitFor(ctx, func() (bool, error) {
			line, err := holder()
			return !strings.HasPrefix(line, claimPrefix), err
		}); err != nil {
			return err
		}
		var kept notes
		if len(s.comments) > 0 {
			_, kept = cutNotes(s.comments[0].Body)
		}
		kept.Complete = false
		if _, err := s.write(ctx, strings.Replace(text, "\n", "\n"+claim+"\n", 1)+kept.String()); err != nil {
			return err
		}
		time.Sleep(time.Second)
		if line, err := holder(); err != nil || line == claim {
			return err
		}
	}
	return nil
}
