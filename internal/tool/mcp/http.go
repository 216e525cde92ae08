package mcp

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/outbound"
)

const maxMessageBytes = 16 << 20

func httpDialer(url string, transport *outbound.Transport) dialer {
	client := outbound.Client(callGuard{transport})
	return func() (sdk.Transport, func()) {
		// While the SDK retries a lost stream, a dead server's tools stay on offer: keep that short.
		return &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client, MaxRetries: 1, MaxEventSize: maxMessageBytes},
			transport.CloseIdleConnections
	}
}

// refusal carries an error that is ready for the model through the SDK.
type refusal struct{ error }

// callGuard keeps one call's trouble from ending the connection that all users share. The SDK gives
// a connection up after a status such as 403, or a JSON body that breaks off, but not after an
// error from its HTTP client.
type callGuard struct{ transport *outbound.Transport }

func (g callGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := g.transport.RoundTrip(req)
	// A 404 does concern the connection: the server has forgotten it.
	if err != nil || !outbound.InCall(req.Context()) || resp.StatusCode == http.StatusNotFound {
		return resp, err
	}
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	refused := resp.StatusCode >= http.StatusMultipleChoices
	if !refused && mediaType == "text/event-stream" {
		return resp, nil
	}
	body := resp.Body
	defer func() { _ = body.Close() }()
	if refused {
		return nil, refusal{g.transport.Secrets.Refusal(resp)}
	}
	message, err := io.ReadAll(io.LimitReader(body, maxMessageBytes+1))
	if err != nil {
		return nil, err
	}
	if len(message) > maxMessageBytes {
		return nil, refusal{tool.Permanent(fmt.Errorf("the tool's answer is over %d MiB", maxMessageBytes>>20))}
	}
	resp.Body = io.NopCloser(bytes.NewReader(message))
	return resp, nil
}
