package discovery

import (
	"context"
	"errors"

	"github.com/inference-exporter/inference_exporter/collector"
)

// Refusal is a collector.Guard that lets no request through. Its text is the cause of the target's failure.
type Refusal string

// Check implements collector.Guard.
func (r Refusal) Check(context.Context) error { return errors.New(string(r)) }

// Anonymous is a collector.Guard for a server that may be a stranger's. It is asked, but without credentials.
type Anonymous struct {
	// Guard, if not nil, may refuse the request altogether.
	Guard collector.Guard
	// Advice is shown if the server asks for credentials. It says why they were not sent, and what would change that.
	Advice string
}

// Check implements collector.Guard.
func (a Anonymous) Check(ctx context.Context) error {
	if a.Guard != nil {
		err := a.Guard.Check(ctx)
		if _, isUntrusted := errors.AsType[collector.Untrusted](err); err != nil && !isUntrusted {
			return err
		}
	}
	return collector.Untrusted(a.Advice)
}
