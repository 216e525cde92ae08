// Package fakeprovider is a model provider for tests. It speaks OpenAI's and Anthropic's protocols
// over real HTTP, answers as a Script says, refuses what a real provider would, and keeps its own bill.
//
// It shares no code with the product, so that a mistake there cannot cancel itself out here.
// A token is four bytes, rounded up, unless a Reply gives its own Usage.
package fakeprovider

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Key is the API key that a provider takes by default.
const Key = "made-up-provider-key"

// Options set up a provider. The zero value echoes, at DefaultPrice.
type Options struct {
	Script        Script
	Key           string
	Prices        map[string]Price        // by the name in the request
	ContextTokens int64                   // input and output limit together; 0: unlimited
	Tokenize      func(text string) int64 // counts input, for count_tokens too
	// AllowRejections keeps a test from failing on a request that was refused as invalid.
	AllowRejections bool
	// NoRecord keeps no requests, so that a long run takes constant memory.
	NoRecord bool
	// OnCharge hears each addition to the bill, for a test that splits it by payer. Its calls never overlap.
	OnCharge func(*Request, Bill)
}

// Provider is a running fake. Its methods are safe for concurrent use.
type Provider struct {
	// URL is the base URL for Anthropic's protocol. OpenAI's is URL + "/v1".
	URL string

	opts   Options
	server *http.Server

	mu          sync.Mutex
	script      Script
	prices      map[string]Price
	bills       map[string]Bill
	requests    []*Request
	rejections  []string
	calls       int
	inFlight    int
	tokenCounts int
	issued      issued
}

// Start serves on a free loopback port until Close.
func Start(opts Options) (*Provider, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	opts.Key = cmp.Or(opts.Key, Key)
	if opts.Tokenize == nil {
		opts.Tokenize = func(text string) int64 { return tokensIn(len(text)) }
	}
	p := &Provider{URL: "http://" + listener.Addr().String(), opts: opts, prices: map[string]Price{}, bills: map[string]Bill{}}
	p.SetScript(opts.Script)
	for model, price := range opts.Prices {
		p.SetPrice(model, price)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", p.endpoint(OpenAI, parseOpenAI))
	mux.Handle("POST /v1/embeddings", p.endpoint(Embeddings, parseEmbeddings))
	mux.Handle("POST /v1/messages", p.endpoint(Anthropic, parseAnthropic))
	mux.Handle("POST /v1/messages/count_tokens", p.endpoint(countTokens, parseAnthropic))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		p.reject(w, OpenAI, http.StatusNotFound, fmt.Errorf("no route for %s %s", r.Method, r.URL.Path))
	})
	p.server = &http.Server{Handler: mux}
	go func() { _ = p.server.Serve(listener) }() // it returns at Close
	return p, nil
}

// New is Start for a test. When the test ends, it fails if any request was rejected.
func New(t testing.TB, opts Options) *Provider {
	t.Helper()
	p, err := Start(opts)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Close()
		if !opts.AllowRejections {
			require.Empty(t, p.Rejections(), "the provider was sent invalid requests")
		}
	})
	return p
}

// Close drops every connection and refuses new ones, like a provider that is down.
func (p *Provider) Close() { _ = p.server.Close() }

// SetScript replaces the script for later calls. nil is Echo.
func (p *Provider) SetScript(script Script) {
	if script == nil {
		script = Echo
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = script
}

// Requests returns the calls that reached the script, in order of arrival.
func (p *Provider) Requests() []*Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// LastRequest returns the latest of Requests, or nil.
func (p *Provider) LastRequest() *Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.requests) == 0 {
		return nil
	}
	return p.requests[len(p.requests)-1]
}

// Rejections says what was wrong with each request that was refused as invalid.
func (p *Provider) Rejections() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.rejections)
}

// InFlight is the number of calls still being answered. At zero, the bill is final.
func (p *Provider) InFlight() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inFlight
}

// TokenCounts is the number of count_tokens requests. They are free, and no script sees them.
func (p *Provider) TokenCounts() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tokenCounts
}

func (p *Provider) endpoint(protocol Protocol, parse func(*Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		if err := p.authenticate(protocol, r.Header); err != nil {
			p.reject(w, protocol, http.StatusUnauthorized, err)
			return
		}
		req := &Request{Protocol: protocol, Header: r.Header, Body: body}
		if err = parse(req); err == nil {
			req.measure(p.opts.Tokenize)
			err = p.validate(req)
		}
		switch {
		case err != nil:
			p.reject(w, protocol, http.StatusBadRequest, err)
		case protocol == countTokens:
			p.mu.Lock()
			p.tokenCounts++
			p.mu.Unlock()
			writeJSON(w, http.StatusOK, fmt.Sprintf(`{"input_tokens":%d}`, req.InputTokens))
		default:
			script := p.admit(req)
			defer p.leave()
			p.newCall(r.Context(), w, req, script(req)).answer()
		}
	}
}

func (p *Provider) authenticate(protocol Protocol, header http.Header) error {
	name, want := "Authorization", "Bearer "+p.opts.Key
	if protocol.anthropic() {
		name, want = "X-Api-Key", p.opts.Key
	}
	if got := header.Get(name); got != want {
		return fmt.Errorf("incorrect API key in %s: %q", name, got) // real ones repeat it too
	}
	return nil
}

func (p *Provider) admit(req *Request) Script {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	p.inFlight++
	req.N = p.calls
	if !p.opts.NoRecord {
		p.requests = append(p.requests, req)
	}
	return p.script
}

func (p *Provider) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
}

func (p *Provider) reject(w http.ResponseWriter, protocol Protocol, status int, err error) {
	p.mu.Lock()
	p.rejections = append(p.rejections, err.Error())
	p.mu.Unlock()
	writeJSON(w, status, "{"+dialectOf(protocol).failure(status, err.Error())+"}")
}
