package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/bursar/bursar/pkg/api"
)

// ErrOffSpec is what a request or a read fails with when the response is not as openapi.yaml says.
var ErrOffSpec = errors.New("the response breaks openapi.yaml")

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData([]byte(api.Spec)) })

// transport sees every exchange between a test and the API, and holds each response to the spec.
// It checks a body as the test reads it, so it changes no timing.
type transport struct{ *http.Transport }

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     transport{&http.Transport{MaxIdleConnsPerHost: 512}}, // no proxy from the environment
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       3 * Patience,
	}
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, fmt.Errorf("loading openapi.yaml: %w", err)
	}
	res, err := t.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	operation := findOperation(spec, req)
	// Without a request ID, the refusal is net/http's own or a proxy's.
	if operation == nil || res.StatusCode >= http.StatusBadRequest && res.Header.Get("X-Request-Id") == "" {
		return res, nil
	}
	body := &checkedBody{ReadCloser: res.Body, what: fmt.Sprintf("%s %.200s, status %d", req.Method, req.URL.EscapedPath(), res.StatusCode)}
	mediaType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	schema, err := describedBody(operation, res, mediaType)
	switch {
	case err != nil:
		_ = res.Body.Close()
		return nil, body.offSpec(err)
	case mediaType == "application/json":
		body.schema, res.Body = schema, body
	case mediaType == "text/event-stream" && strings.HasPrefix(req.URL.Path, "/api/"):
		body.schema, body.events, res.Body = spec.Components.Schemas["Events"].Value, true, body
	}
	return res, nil
}

// findOperation returns nil for a route that the spec lacks: a test of its own compares the spec with the router.
func findOperation(spec *openapi3.T, req *http.Request) *openapi3.Operation {
	for template, item := range spec.Paths.Map() {
		if matches(template, req.URL.EscapedPath()) {
			return item.GetOperation(req.Method)
		}
	}
	return nil
}

func matches(template, path string) bool {
	for {
		want, wantRest, wantMore := strings.Cut(template, "/")
		got, gotRest, gotMore := strings.Cut(path, "/")
		if wantMore != gotMore || want != got && (got == "" || !strings.HasPrefix(want, "{")) {
			return false
		} else if !wantMore {
			return true
		}
		template, path = wantRest, gotRest
	}
}

// describedBody checks a response's status and headers, and returns the schema of its body.
func describedBody(operation *openapi3.Operation, res *http.Response, mediaType string) (*openapi3.Schema, error) {
	described := operation.Responses.Status(res.StatusCode)
	if described == nil && res.StatusCode >= http.StatusBadRequest {
		described = operation.Responses.Default()
	}
	if described == nil {
		return nil, errors.New("the status is not listed")
	}
	for name, header := range described.Value.Headers {
		if header.Value.Required && res.Header.Get(name) == "" {
			return nil, fmt.Errorf("the header %s is missing", name)
		}
	}
	content := described.Value.Content[mediaType]
	switch {
	case mediaType == "" && (len(described.Value.Content) == 0 || res.ContentLength == 0):
		return nil, nil
	case content == nil:
		return nil, fmt.Errorf("the content type %q is not listed", mediaType)
	case content.Schema == nil:
		return &openapi3.Schema{}, nil
	default:
		return content.Schema.Value, nil
	}
}

// checkedBody checks JSON at its end, and each event of a stream before the reader has all of it.
type checkedBody struct {
	io.ReadCloser
	what      string
	schema    *openapi3.Schema
	events    bool
	unchecked []byte
	failure   error
}

func (b *checkedBody) Read(p []byte) (int, error) {
	if b.failure != nil {
		return 0, b.failure
	}
	n, err := b.ReadCloser.Read(p)
	b.unchecked = append(b.unchecked, p[:n]...)
	if b.events && bytes.IndexByte(p[:n], '\n') >= 0 {
		b.failure = b.checkEvents()
	} else if !b.events && errors.Is(err, io.EOF) {
		b.failure = b.check(b.unchecked)
	}
	if b.failure != nil {
		return 0, b.failure
	}
	return n, err
}

func (b *checkedBody) checkEvents() error {
	for {
		event, rest, whole := bytes.Cut(b.unchecked, []byte("\n\n"))
		if !whole {
			return nil
		}
		b.unchecked = rest
		var name, data []byte
		for line := range bytes.SplitSeq(event, []byte("\n")) {
			switch field, value, _ := bytes.Cut(line, []byte(": ")); string(field) {
			case "event":
				name = value
			case "data":
				data = append(data, value...)
			}
		}
		if name != nil || data != nil { // else a comment
			if err := b.check(fmt.Appendf(nil, "{%q: %s}", name, data)); err != nil {
				return err
			}
		}
	}
}

func (b *checkedBody) check(text []byte) error {
	var value any
	err := json.Unmarshal(text, &value)
	if err == nil {
		err = b.schema.VisitJSON(value, openapi3.VisitAsResponse())
	}
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*openapi3.SchemaError](err); ok { // its own message prints the whole schema
		err = fmt.Errorf("at /%s: %s", strings.Join(mismatch.JSONPointer(), "/"), mismatch.Reason)
	}
	return b.offSpec(fmt.Errorf("%w, in %.1000s", err, text))
}

func (b *checkedBody) offSpec(err error) error {
	return fmt.Errorf("%w: %s: %w", ErrOffSpec, b.what, err)
}
