package edge

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// JSON writes a reply.
func JSON[T any](c echo.Context, status int, value T) error {
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	c.Response().WriteHeader(status)
	return encode(c.Response(), value)
}

// encode leaves text as it was stored.
func encode[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

var statuses = map[api.Code]int{
	api.CodeInvalidRequest:   http.StatusBadRequest,
	api.CodeUnauthorized:     http.StatusUnauthorized,
	api.CodeForbidden:        http.StatusForbidden,
	api.CodeBlocked:          http.StatusForbidden,
	api.CodeNotFound:         http.StatusNotFound,
	api.CodeUnknownAgent:     http.StatusNotFound,
	api.CodeMethodNotAllowed: http.StatusMethodNotAllowed,
	api.CodeRequestTimeout:   http.StatusRequestTimeout,
	api.CodeSessionBusy:      http.StatusConflict,
	api.CodeConflict:         http.StatusConflict,
	api.CodeInterrupted:      http.StatusConflict,
	api.CodeEventsExpired:    http.StatusGone,
	api.CodeTooLarge:         http.StatusRequestEntityTooLarge,
	api.CodeStorageFull:      http.StatusRequestEntityTooLarge,
	api.CodeKeyReused:        http.StatusUnprocessableEntity,
	api.CodeBudgetBusy:       http.StatusTooManyRequests,
	api.CodeOverloaded:       http.StatusTooManyRequests,
	api.CodeInternal:         http.StatusInternalServerError,
	api.CodeProviderFailed:   http.StatusBadGateway,
	api.CodeUnavailable:      http.StatusServiceUnavailable,
	api.CodeDraining:         http.StatusServiceUnavailable,
}

// Explain turns any error into its status and what the caller may know of it. It sets the headers
// that go with the status, and logs what is the server's to mend.
func Explain(c echo.Context, err error) (int, api.Error) {
	failure, r := fault.From(err), c.Request()
	switch {
	case errors.Is(err, echo.ErrNotFound):
		failure = fault.New(api.CodeNotFound, "there is no route %s %.200s", r.Method, r.URL.EscapedPath())
	case errors.Is(err, echo.ErrMethodNotAllowed):
		failure = fault.New(api.CodeMethodNotAllowed, "this route takes %s", c.Response().Header().Get(echo.HeaderAllow))
	case errors.Is(err, context.Canceled) && r.Context().Err() != nil:
		failure = fault.New(api.CodeRequestTimeout, "the client closed the connection")
	case failure.Code == api.CodeInternal:
		logs.From(r.Context()).Error("request failed", zap.Error(err))
	case failure.Code == api.CodeUnavailable:
		logs.From(r.Context()).Warn("request failed", zap.Error(err))
	}
	status := statuses[failure.Code]
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	case http.StatusUnauthorized:
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
	}
	return status, api.Error{Code: failure.Code, Message: failure.Message, RequestID: c.Response().Header().Get(echo.HeaderXRequestID)}
}

// Number writes an inner amount in the user's unit.
func Number(unit budget.Unit, amount int64) json.Number { return json.Number(unit.Decimal(amount)) }

// Violations returns the wire form of violations, as far as the caller may see them.
func (c Caller) Violations(list ...budget.Violation) []api.Violation {
	wire := make([]api.Violation, len(list))
	for i, v := range list {
		wire[i] = api.Violation{Type: string(v.Type), Scope: string(v.Scope), EnforcementMode: string(v.Mode), Message: v.Summary()}
		if c.SeesAmounts(v.Type, v.Scope) {
			wire[i].Limit, wire[i].Actual, wire[i].Message = Number(v.Type.Unit(), v.Limit), Number(v.Type.Unit(), v.Actual), v.Detail()
		}
		if !v.ResetsAt.IsZero() {
			wire[i].ResetsAt = new(v.ResetsAt.UTC())
		}
	}
	return wire
}
