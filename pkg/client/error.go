package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/bursar/bursar/pkg/api"
)

const maxErrorBytes = 64 << 10

// Error is a failure that the server, or a proxy in front of it, reported.
type Error struct {
	Status     int      // 0 for a failure in the middle of a stream
	Code       api.Code // empty when the answer was not Bursar's
	Message    string
	RequestID  string
	RetryAfter time.Duration // 0 when the server named no wait
}

// Targets for errors.Is. For any other code or status, use an *Error with that field set.
var (
	ErrUnauthorized error = &Error{Code: api.CodeUnauthorized, Message: "the key is missing or not valid"}
	ErrForbidden    error = &Error{Code: api.CodeForbidden, Message: "the key may not do this"}
	ErrNotFound     error = &Error{Code: api.CodeNotFound, Message: "not found"}
	ErrSessionBusy  error = &Error{Code: api.CodeSessionBusy, Message: "the session is in another turn"}
)

func (e *Error) Error() string {
	detail := cmp.Or(string(e.Code), "HTTP "+strconv.Itoa(e.Status))
	if e.RequestID != "" {
		detail += ", request " + e.RequestID
	}
	return fmt.Sprintf("bursar: %s (%s)", e.Message, detail)
}

// Is reports whether target is an *Error whose Code and Status, where set, are those of e.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && (t.Code == "" || t.Code == e.Code) && (t.Status == 0 || t.Status == e.Status)
}

func newError(reported api.Error) *Error {
	return &Error{Code: reported.Code, Message: reported.Message, RequestID: reported.RequestID}
}

// responseError reads and closes a response that is not a success.
func responseError(resp *http.Response) *Error {
	defer func() { _ = resp.Body.Close() }()
	var body api.ErrorResponse
	// A proxy's page does not decode, and then the status is all there is to say.
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&body)
	e := newError(body.Error)
	e.Status = resp.StatusCode
	e.RequestID = cmp.Or(e.RequestID, resp.Header.Get("X-Request-Id"))
	e.RetryAfter = retryAfter(resp.Header.Get("Retry-After"))
	if to, err := resp.Location(); err == nil && e.Message == "" {
		e.Message = "the server redirects to " + to.Redacted()
	}
	e.Message = cmp.Or(e.Message, http.StatusText(resp.StatusCode))
	return e
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
