package broker

import (
	"context"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// Environment returns what a route's signers may use.
func (b *Broker) Environment(getenv func(name string) string, readFile func(path string) ([]byte, error)) signer.Environment {
	return signer.Environment{Getenv: getenv, ReadFile: readFile, Learn: b.Learn, Transport: b.config.Transport}
}

// A Preparer is a Route that has a short-lived credential to obtain.
type Preparer interface {
	Prepare(context.Context) error
}

// Prepare has the routes obtain their first credentials, so that an account that
// is set up wrongly is named before an agent starts.
func (b *Broker) Prepare(ctx context.Context) error {
	for _, r := range b.routes {
		if p, ok := r.(Preparer); ok {
			if err := p.Prepare(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
