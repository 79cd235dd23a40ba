package publish

import (
	"context"
	"errors"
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
