// Package outbound makes the HTTP requests of tools: to one URL, once, saying whose call it is,
// and with errors that give no credentials away.
package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/bursar/bursar/internal/tool"
)

// The bounds of a tool whose settings name none.
const (
	DefaultTimeout        = 30 * time.Second
	DefaultMaxResultBytes = 64 << 10
)

const maxIdleConnections = 128

var identityHeaders = [...]string{"X-Bursar-Tenant", "X-Bursar-User", "X-Bursar-Session", "Idempotency-Key"}

type (
	identity    [len(identityHeaders)]string
	identityKey struct{}
)

// WithCall returns a context whose requests carry the identity of call.
func WithCall(ctx context.Context, call tool.Call) (context.Context, error) {
	who := identity{call.Tenant, call.User, call.Session, call.IdempotencyKey}
	for i, id := range who {
		// HTTP drops the spaces around a value, which would make " ann" pass for "ann".
		if strings.Trim(id, " ") != id || strings.ContainsFunc(id, unicode.IsControl) {
			return nil, tool.Permanent(fmt.Errorf(
				"%s cannot be sent: the ID has a space at one end, or a control character", identityHeaders[i]))
		}
	}
	return context.WithValue(ctx, identityKey{}, who), nil
}

// InCall reports whether ctx came from WithCall.
func InCall(ctx context.Context) bool { return ctx.Value(identityKey{}) != nil }

// Transport adds the configured headers and the caller's identity to each request.
type Transport struct {
	Secrets Secrets
	headers http.Header
	base    *http.Transport
}

// NewTransport checks a tool's URL and headers. Its errors quote neither the URL nor a value.
func NewTransport(rawURL string, headers map[string]string) (*Transport, error) {
	u, err := url.Parse(rawURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("the url must be a valid one that starts with http:// or https://")
	}
	t := &Transport{headers: http.Header{}, base: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     30 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}}
	secrets := urlSecrets(u)
	for name, value := range headers {
		value = strings.TrimSpace(value) // a key read from a file ends in a newline
		if !isToken(name) || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, fmt.Errorf("header %q has a character that HTTP does not allow", name)
		}
		t.headers.Set(name, value)
		_, credentials, _ := strings.Cut(value, " ")
		secrets = append(secrets, value, credentials)
	}
	t.Secrets = NewSecrets(secrets...)
	return t, nil
}

func isToken(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	// Given GetBody, net/http resends a POST that has an Idempotency-Key when a reused connection drops.
	req.GetBody = nil
	req.Header.Set("User-Agent", "bursar")
	for name, values := range t.headers {
		req.Header[name] = values
	}
	if host := t.headers.Get("Host"); host != "" {
		req.Host = host
	}
	who, _ := req.Context().Value(identityKey{}).(identity)
	for i, name := range identityHeaders {
		req.Header.Del(name)
		if who[i] != "" {
			req.Header.Set(name, who[i])
		}
	}
	return t.base.RoundTrip(req)
}

// CloseIdleConnections closes the connections that are kept for reuse.
func (t *Transport) CloseIdleConnections() { t.base.CloseIdleConnections() }

// Client returns a client that follows no redirect.
func Client(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
