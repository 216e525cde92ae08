package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
)

// Client sends requests to one replica. Its setters return a changed copy, so it is safe to share:
//
//	ann := r.Key("shop-key").User("ann").Session("s1")
//	ann.Chat("hello")
//	ann.On(1).Get("/api/sessions/s1").Expect(200)
//
// A body is nil, a string, []byte or io.Reader that is sent as it is, or a value that is sent as JSON.
type Client struct {
	t      testing.TB
	rig    *Rig
	index  int
	header http.Header
}

// On sends to replica i, modulo their number.
func (c Client) On(i int) Client { c.index = i; return c }

// For reports failures to a subtest.
func (c Client) For(t testing.TB) Client { c.t = t; return c }

// Header sets a request header, or removes it if value is empty.
func (c Client) Header(name, value string) Client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

// Key sets the API key; "" sends none.
func (c Client) Key(key string) Client {
	if key != "" {
		key = "Bearer " + key
	}
	return c.Header("Authorization", key)
}

// Session sets X-Session-Id.
func (c Client) Session(id string) Client { return c.Header(api.HeaderSession, id) }

// User sets X-User-Id.
func (c Client) User(id string) Client { return c.Header(api.HeaderUser, id) }

// IdempotencyKey sets Idempotency-Key.
func (c Client) IdempotencyKey(key string) Client { return c.Header(api.HeaderIdempotencyKey, key) }

// URL is the replica's base URL, which changes when it restarts.
func (c Client) URL() string { return *c.rig.Replicas[c.index%len(c.rig.Replicas)].url.Load() }

// Get is Do with no body.
func (c Client) Get(path string) *Response { c.t.Helper(); return c.Do(http.MethodGet, path, nil) }

// Delete is Do with no body.
func (c Client) Delete(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, nil)
}

// Post is Do for POST.
func (c Client) Post(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Put is Do for PUT.
func (c Client) Put(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPut, path, body)
}

// Do sends a request and returns the whole response, whatever its status.
func (c Client) Do(method, path string, body any) *Response {
	c.t.Helper()
	res, err := c.Try(context.Background(), method, path, body)
	require.NoError(c.t, err)
	return res
}

// Try is Do for a request that may get no answer.
func (c Client) Try(ctx context.Context, method, path string, body any) (*Response, error) {
	res, err := c.send(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	return c.read(res)
}

func (c Client) read(res *http.Response) (*Response, error) {
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if err != nil {
		return nil, err
	}
	return &Response{t: c.t, Status: res.StatusCode, Header: res.Header, Body: string(data)}, nil
}

func (c Client) send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var reader io.Reader
	switch body := body.(type) {
	case nil:
	case io.Reader:
		reader = body
	case string:
		reader = strings.NewReader(body)
	case []byte:
		reader = bytes.NewReader(body)
	default:
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		reader = bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL()+path, reader)
	if err != nil {
		return nil, err
	}
	req.GetBody = nil // or net/http would repeat a POST with an Idempotency-Key behind the test's back
	req.Header = c.header.Clone()
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	if body != nil && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	return c.rig.HTTP.Do(req)
}
