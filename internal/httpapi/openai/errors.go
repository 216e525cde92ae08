package openai

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/pkg/api"
)

// headerShouldRetry overrides the official SDKs' own choice, which goes by status.
const headerShouldRetry = "X-Should-Retry"

const codeQuota = "insufficient_quota"

// problem is an error in OpenAI's shape.
type problem struct {
	Message    string          `json:"message"`
	Type       string          `json:"type"`
	Param      *string         `json:"param"`
	Code       string          `json:"code"`
	RequestID  string          `json:"requestId"`
	Violations []api.Violation `json:"violations,omitempty"`
}

type problemBody struct {
	Error problem `json:"error"`
}

// fieldError is a fault in one field of the request.
type fieldError struct {
	cause *fault.Error
	param string
	code  string // OpenAI's own for this fault, if it has one
}

func (e *fieldError) Error() string { return e.cause.Error() }
func (e *fieldError) Unwrap() error { return e.cause }

// invalid refuses a field. The message starts with its name.
func invalid(param, format string, args ...any) error {
	cause := fault.Invalid(format, args...)
	cause.Message = param + " " + cause.Message
	return &fieldError{cause: cause, param: param}
}

// within puts the path to a list's element in front of a fault in one of its fields.
func within(path string, err error) error {
	if e, ok := errors.AsType[*fieldError](err); ok {
		e.param, e.cause.Message = path+"."+e.param, path+"."+e.cause.Message
	}
	return err
}

func unknownModel(name string) error {
	cause := fault.New(api.CodeNotFound, "there is no model %.200q; GET /v1/models lists the models and agents", name)
	return &fieldError{cause: cause, param: "model", code: "model_not_found"}
}

func writeError(c echo.Context, err error) {
	if !c.Response().Committed {
		status, p := explain(c, err)
		_ = edge.JSON(c, status, problemBody{p}) // the client may have gone
	}
}

// explain is edge.Explain in OpenAI's words.
func explain(c echo.Context, err error) (int, problem) {
	header := c.Response().Header()
	if refusal, ok := errors.AsType[*meter.Refusal](err); ok {
		// Not 429: SDKs retry that, and some sleep until the budget resets.
		header.Set(headerShouldRetry, "false")
		violations := edge.CallerOf(c).Violations(refusal.Violation)
		return http.StatusPaymentRequired, problem{
			Message: violations[0].Message, Type: codeQuota, Code: codeQuota,
			RequestID: header.Get(echo.HeaderXRequestID), Violations: violations,
		}
	}
	status, failure := edge.Explain(c, err)
	p := problem{Message: failure.Message, Code: string(failure.Code), RequestID: failure.RequestID}
	hopeless := failure.Code == api.CodeInterrupted || failure.Code == api.CodeConflict
	if field, ok := errors.AsType[*fieldError](err); ok {
		if p.Param = &field.param; field.code != "" {
			p.Code = field.code
		}
	}
	if upstream, ok := errors.AsType[*model.Error](err); ok && failure.Code == api.CodeProviderFailed {
		hopeless = !upstream.Retryable && upstream.Status != 0
		switch {
		case upstream.ContextTooLong:
			status, p.Code, p.Message = http.StatusBadRequest, "context_length_exceeded", upstream.Message
		case blamesRequest(upstream.Status):
			status, p.Code, p.Message = http.StatusBadRequest, string(api.CodeInvalidRequest), upstream.Message
		}
	}
	switch {
	case failure.Code == api.CodeUnauthorized:
		p.Code = "invalid_api_key"
	case failure.Code == api.CodeUnknownAgent:
		p.Code, p.Param = "model_not_found", new("model")
	case hopeless:
		header.Set(headerShouldRetry, "false")
	}
	p.Type = typeOf(status)
	return status, p
}

// blamesRequest leaves out a provider's 401, 403 and 404: those are about the operator's settings.
func blamesRequest(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

func typeOf(status int) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return "server_error"
	default:
		return "invalid_request_error"
	}
}
