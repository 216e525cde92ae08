package rig

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
)

// Response is a whole HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   string
	t      testing.TB
}

// Expect fails the test on any other status.
func (r *Response) Expect(status int) *Response {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, r.Body)
	return r
}

// Chat reads a finished turn, with status 200.
func (r *Response) Chat() api.ChatResponse {
	r.t.Helper()
	return JSON[api.ChatResponse](r.Expect(http.StatusOK))
}

// Failure reads an error with the given status.
func (r *Response) Failure(status int) api.Error {
	r.t.Helper()
	return JSON[api.ErrorResponse](r.Expect(status)).Error
}

// JSON decodes a response's body, whatever its status.
func JSON[T any](r *Response) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Body), &value), r.Body)
	return value
}

// Get decodes the answer to a GET, which must have status 200.
func Get[T any](c Client, path string) T {
	c.t.Helper()
	return JSON[T](c.Get(path).Expect(http.StatusOK))
}

// Pending is a request that is under way.
type Pending struct {
	// Hangup drops the connection.
	Hangup func()
	// Done is closed when the request has ended.
	Done <-chan struct{}

	t   testing.TB
	res *Response
	err error
}

// Go sends a request in the background. It is dropped if it outlasts the test.
func (c Client) Go(method, path string, body any) *Pending {
	ctx, cancel := context.WithCancel(c.t.Context())
	done := make(chan struct{})
	p := &Pending{Hangup: cancel, Done: done, t: c.t}
	go func() {
		defer close(done)
		p.res, p.err = c.Try(ctx, method, path, body)
	}()
	return p
}

// Wait returns the response.
func (p *Pending) Wait() *Response {
	p.t.Helper()
	res, err := p.TryWait()
	require.NoError(p.t, err)
	return res
}

// TryWait is Wait for a request that may get no answer.
func (p *Pending) TryWait() (*Response, error) {
	<-p.Done
	return p.res, p.err
}
