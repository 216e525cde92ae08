// Package client calls a Bursar server.
//
// A request that fails in passing is sent again, but only where that cannot do the same work twice:
// see [WithRetries]. Whatever the server refuses is an [*Error]. A spent budget is not a refusal:
// the turn ends with [api.ModeDegraded], and its violations say why.
package client

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	defaultRetries = 5
	firstBackoff   = 250 * time.Millisecond
)

// Client is safe for concurrent use. It sets no time-out of its own: bound calls with their context.
type Client struct {
	base    string
	http    *http.Client
	key     string
	user    *string // nil if none is named
	plan    string
	tenant  string
	retries int
	backoff time.Duration
}

// Option sets up a Client.
type Option func(*Client)

// New returns a client of the server at baseURL, such as "http://127.0.0.1:8080".
// The URL may have a path, for a server behind a proxy.
func New(baseURL string, opts ...Option) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("bursar: the server's URL must be a valid one that starts with http:// or https://")
	}
	if strings.ContainsAny(baseURL, "?#") {
		return nil, errors.New("bursar: the server's URL must have no query or fragment")
	}
	c := &Client{base: strings.TrimRight(u.String(), "/"), retries: defaultRetries, backoff: firstBackoff}
	c = c.With(WithHTTPClient(nil)).With(opts...)
	if _, err := c.userID(); err != nil {
		return nil, fmt.Errorf("bursar: %w", err)
	}
	return c, nil
}

// With returns a copy of c with further options. It shares c's connections, so one for each user is cheap.
func (c *Client) With(opts ...Option) *Client {
	derived := *c
	for _, opt := range opts {
		opt(&derived)
	}
	return &derived
}

// WithKey sets the API key.
func WithKey(key string) Option {
	return func(c *Client) { c.key = strings.TrimSpace(key) } // a key read from a file ends in a newline
}

// WithUser names the user on whose behalf requests are made. An empty ID is an error, from [New]
// or else from each request, because a request with no user reaches every user's sessions.
func WithUser(id string) Option { return func(c *Client) { c.user = &id } }

func (c *Client) userID() (string, error) {
	switch {
	case c.user == nil:
		return "", nil
	case *c.user == "":
		return "", errors.New("the user's ID is empty; give WithUser one, or leave the option out")
	default:
		return *c.user, nil
	}
}

// WithPlan names the plan whose limits apply to the user.
func WithPlan(name string) Option { return func(c *Client) { c.plan = name } }

// WithTenant names the tenant that an admin key acts on.
func WithTenant(name string) Option { return func(c *Client) { c.tenant = name } }

// WithHTTPClient sends requests through a copy of hc, or of the default client if hc is nil.
// A Timeout in it bounds each attempt, a stream's too.
func WithHTTPClient(hc *http.Client) Option {
	if hc == nil {
		hc = http.DefaultClient
	}
	own := *hc
	if own.CheckRedirect == nil {
		// Following a 301 would turn a DELETE into a GET, which then seems to succeed.
		own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return func(c *Client) { c.http = &own }
}

// WithRetries sets how often in a row a request is sent again, or a stream reconnects. The default is 5.
//
// The causes are a failed connection, 429, 503, and a proxy's 502 or 504. Each wait is the server's
// Retry-After plus a backoff that starts near 250 ms and doubles. A Retry-After that is over a minute,
// or past the context's deadline, is not waited for.
//
// Chats and adjustments carry an idempotency key, so they are as safe to repeat as reads. Cancel,
// CreateSession, CreateKey and AddEpisode are repeated only when they are known to have had no effect.
func WithRetries(n int) Option { return func(c *Client) { c.retries = max(n, 0) } }
