package rig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTransportHoldsResponsesToTheSpec(t *testing.T) {
	t.Parallel()
	const (
		plain   = "application/json"
		stream  = "text/event-stream"
		events  = "/api/sessions/a%2Fb/events"
		failure = `{"error": {"code": "draining", "message": "m", "requestId": "r"}}`
	)
	for name, c := range map[string]struct {
		path              string
		status            int
		contentType, body string
		complaint         string
	}{
		"a right reply":          {"/healthz", 200, plain, `{"status": "ok"}`, ""},
		"any JSON as a value":    {"/api/sessions/s/memory/k", 200, plain, `{"value": [null, {"a": null}]}`, ""},
		"null as a value":        {"/api/sessions/s/memory/k", 200, plain, `{"value": null}`, ""},
		"a route that it lacks":  {"/elsewhere", 200, plain, `[]`, ""},
		"right events":           {events, 200, stream, ": hi\n\nid: 1\nevent: delta\ndata: {\"text\": \"a\"}\n\n", ""},
		"an unknown field":       {"/healthz", 200, plain, `{"status": "ok", "mood": 1}`, "mood"},
		"a missing field":        {"/healthz", 200, plain, `{}`, "status"},
		"null for a list":        {"/api/sessions/s/trace", 200, plain, `{"toolTrace": null}`, "toolTrace"},
		"an unlisted status":     {"/healthz", 202, plain, `{"status": "ok"}`, "status is not listed"},
		"an unlisted type":       {"/healthz", 200, "text/plain", "ok", "text/plain"},
		"a 503 with no wait":     {"/readyz", 503, plain, failure, "Retry-After"},
		"an error of other form": {"/healthz", 400, plain, `{"message": "no"}`, "message"},
		"an unknown event":       {events, 200, stream, "event: shout\ndata: {}\n\n", "shout"},
		"an event's wrong data":  {events, 200, stream, "event: delta\ndata: {\"text\": 1}\n\n", "/delta/text"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				w.Header().Set("X-Request-Id", "r")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			var body []byte
			res, err := newHTTPClient().Get(server.URL + c.path)
			if err == nil {
				defer res.Body.Close()
				body, err = io.ReadAll(res.Body)
			}
			if c.complaint == "" {
				require.NoError(t, err)
				require.Equal(t, c.body, string(body))
			} else {
				require.ErrorIs(t, err, ErrOffSpec)
				require.ErrorContains(t, err, c.complaint)
			}
		})
	}
}
