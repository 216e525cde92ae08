// Package webhook is a tool behind a URL: it posts the arguments, and the response body is the result.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/outbound"
)

// Options are a webhook's settings.
type Options struct {
	URL            string
	Description    string
	Parameters     json.RawMessage
	Timeout        time.Duration // default 30s
	MaxResultBytes int           // default 64 KiB
	RepeatSafe     bool
	RequireUser    bool
	Headers        map[string]string
}

type webhook struct {
	spec           tool.Spec
	url            string
	timeout        time.Duration
	maxResultBytes int
	client         *http.Client
	secrets        outbound.Secrets
}

// New returns the tool, or says what is wrong with its URL, headers or schema.
func New(name string, o Options) (tool.Tool, error) {
	transport, err := outbound.NewTransport(o.URL, o.Headers)
	if err != nil {
		return nil, fmt.Errorf("tool %q: %w", name, err)
	}
	return tool.Checked(&webhook{
		spec: tool.Spec{
			Name: name, Description: o.Description, Parameters: o.Parameters,
			RepeatSafe: o.RepeatSafe, RequireUser: o.RequireUser,
		},
		url:            o.URL,
		timeout:        cmp.Or(o.Timeout, outbound.DefaultTimeout),
		maxResultBytes: cmp.Or(o.MaxResultBytes, outbound.DefaultMaxResultBytes),
		client:         outbound.Client(transport),
		secrets:        transport.Secrets,
	})
}

func (w *webhook) Spec() tool.Spec { return w.spec }

func (w *webhook) Call(ctx context.Context, call tool.Call) (string, error) {
	ctx, err := outbound.WithCall(ctx, call)
	if err != nil {
		return "", err
	}
	ctx, cancel := outbound.WithTimeout(ctx, w.timeout)
	defer cancel()

	resp, err := w.post(ctx, call.Arguments)
	if err != nil {
		return "", w.secrets.Failure(ctx, w.spec.Name, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return "", w.secrets.Refusal(resp)
	}
	result, err := w.read(resp)
	if err != nil {
		return "", w.secrets.Failure(ctx, w.spec.Name, err)
	}
	return result, nil
}

func (w *webhook) post(ctx context.Context, arguments []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(arguments))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return w.client.Do(req)
}

// read stops one byte past the limit, so an endless body costs no more than a long one.
func (w *webhook) read(resp *http.Response) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(asUTF8(resp), int64(w.maxResultBytes)+1)); err != nil {
		return "", err
	}
	if text.Len() <= w.maxResultBytes {
		return text.String(), nil
	}
	size := resp.ContentLength
	if size <= int64(w.maxResultBytes) { // unknown, or the text grew in decoding
		size = -1
	}
	return tool.CutHead(text.String(), size, w.maxResultBytes), nil
}

// asUTF8 decodes a body by its byte order mark, else by its declared charset, else as UTF-8.
func asUTF8(resp *http.Response) io.Reader {
	_, parameters, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	charset, err := htmlindex.Get(parameters["charset"])
	if err != nil {
		charset = unicode.UTF8
	}
	return transform.NewReader(resp.Body, unicode.BOMOverride(charset.NewDecoder()))
}
