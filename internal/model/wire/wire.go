// Package wire carries one request to a provider over HTTP and says exactly how it failed.
package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bursar/bursar/internal/model"
)

const (
	// MaxReplyBytes bounds a reply's body, and what is kept of a stream.
	MaxReplyBytes = 64 << 20
	maxErrorBytes = 256 << 10
)

// NewClient returns a client for provider calls. It has no overall time-out: a call's context bounds it.
func NewClient() *http.Client {
	return &http.Client{
		CheckRedirect: refuseRedirect,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 2048,
			// Below the minute at which load balancers commonly close: a request lost in that race is
			// charged as an estimate.
			IdleConnTimeout: 50 * time.Second,
			HTTP2:           &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
	}
}

// A redirect would carry the key to an address that nobody configured.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Peer is one provider as seen over HTTP.
type Peer struct {
	client  http.Client
	header  http.Header
	secrets []string
}

// NewPeer prepares calls that carry the protocol's headers, then the endpoint's own.
func NewPeer(e model.Endpoint, client *http.Client, protocol map[string]string) *Peer {
	if client == nil {
		client = NewClient()
	}
	p := &Peer{
		client:  *client,
		header:  http.Header{"Content-Type": {"application/json"}, "User-Agent": {"bursar"}},
		secrets: secretsOf(e),
	}
	p.client.CheckRedirect = refuseRedirect
	for _, headers := range []map[string]string{protocol, e.Headers} {
		for name, value := range headers {
			p.header.Set(name, strings.TrimSpace(value))
		}
	}
	return p
}

// KeyHeader gives the header for the endpoint's key, if it has one: the dialect's, or else the usual one.
func KeyHeader(e model.Endpoint, usual, prefix string) map[string]string {
	key := strings.TrimSpace(e.APIKey)
	switch {
	case key == "":
		return map[string]string{}
	case e.Dialect.KeyHeader != "":
		return map[string]string{e.Dialect.KeyHeader: key}
	}
	return map[string]string{usual: prefix + key}
}

// URL adds path to a base URL and keeps its query. The base loses the given suffixes first, since
// people paste more of an address than its base.
func URL(base, path string, suffixes ...string) string {
	base, query, hasQuery := strings.Cut(strings.TrimSpace(base), "?")
	base = strings.TrimRight(base, "/")
	for _, suffix := range suffixes {
		base = strings.TrimSuffix(base, suffix)
	}
	if hasQuery {
		return base + path + "?" + query
	}
	return base + path
}

// Post sends body once. The caller closes the response's body, whatever its status.
func (p *Peer) Post(ctx context.Context, address string, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(traced, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, &model.Error{Message: "the provider's base URL is not a valid URL", Unbilled: true}
	}
	req.GetBody = nil // or net/http may resend it, and one hold would pay for two calls
	req.Header = p.header.Clone()
	resp, err := p.client.Do(req)
	if err == nil {
		return resp, nil
	}
	if connected.Load() {
		return nil, p.Broken(ctx, "the provider did not answer", err)
	}
	failure := p.Broken(ctx, "cannot reach the provider", err)
	failure.Unbilled = true
	return nil, failure
}

// Broken describes a call that ended without the provider's word on it.
func (p *Peer) Broken(ctx context.Context, what string, err error) *model.Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	failure := &model.Error{Cause: ctx.Err()}
	if failure.Cause != nil {
		err = failure.Cause
	}
	failure.Message = p.clean(what + ": " + err.Error())
	failure.Retryable = !errors.Is(err, context.Canceled) && !errors.Is(err, ErrTooLarge)
	return failure
}

// ErrTooLarge reports a reply, a stream or an event above its bound.
var ErrTooLarge = errors.New("it is too large")

// Read returns a whole reply. If its status is a failure, the body comes with the error.
func (p *Peer) Read(ctx context.Context, resp *http.Response) ([]byte, *model.Error) {
	if !succeeded(resp) {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status says enough
		return body, p.refusal(resp, body)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), 1<<20)+bytes.MinRead))
	n, err := body.ReadFrom(io.LimitReader(resp.Body, MaxReplyBytes+1))
	if n > MaxReplyBytes {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, p.Broken(ctx, "cannot read the provider's reply", err)
	}
	return bytes.TrimPrefix(body.Bytes(), []byte("\ufeff")), nil
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }
