package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/bursar/bursar/pkg/api"
)

const (
	maxDoublings  = 5
	maxRetryAfter = time.Minute
)

// connectionError is a failure to get a whole answer.
type connectionError struct{ err error }

func (e connectionError) Error() string { return "bursar: " + e.err.Error() }
func (e connectionError) Unwrap() error { return e.err }

// transient reports whether the same request may succeed in a moment.
func transient(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		switch e.Code {
		case api.CodeBudgetBusy, api.CodeOverloaded, api.CodeUnavailable, api.CodeDraining:
			return true
		default:
			fromGateway := e.Code == "" && (e.Status == http.StatusBadGateway || e.Status == http.StatusGatewayTimeout)
			return fromGateway || e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable
		}
	}
	_, broken := errors.AsType[connectionError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return broken && !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// hadNoEffect reports whether a request that failed in passing is sure not to have been acted on.
// Other 503s are not: Redis may have gone away after the write.
func hadNoEffect(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status == http.StatusTooManyRequests || e.Code == api.CodeDraining
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// pause waits before the next attempt, or returns the error to give up with.
// retried is how many attempts in a row have been repeats.
func (c *Client) pause(ctx context.Context, retried int, failure error) error {
	if !transient(failure) {
		return failure
	}
	if ctx.Err() == nil {
		var asked time.Duration
		if e, ok := errors.AsType[*Error](failure); ok {
			asked = e.RetryAfter
		}
		// The jitter comes on top of Retry-After, or all who were refused together would return together.
		backoff := c.backoff << min(retried, maxDoublings)
		wait := asked + backoff/2 + rand.N(backoff/2)
		deadline, bounded := ctx.Deadline()
		if retried >= c.retries || asked > maxRetryAfter || (bounded && time.Until(deadline) < wait) {
			return failure
		}
		select {
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
		}
	}
	if errors.Is(failure, ctx.Err()) {
		return failure
	}
	return fmt.Errorf("%w: %w", failure, ctx.Err())
}
