package cli

import (
	"context"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/trust"
)

// locate places a command's argument, for a command that has no checkout but
// the one that it may have been started in.
func locate(ctx context.Context, name string) (trust.Path, error) {
	b, err := checkout.FindBoundary(ctx, ".", true)
	if err != nil {
		return trust.Path{}, err
	}
	path := b.Locate(name)
	return path, path.Check()
}

// checkInputs refuses to read what a link in the checkout leads to.
func checkInputs(b *trust.Boundary, names []string) error {
	for _, name := range names {
		if err := b.Locate(name).Check(); err != nil {
			return err
		}
	}
	return nil
}
