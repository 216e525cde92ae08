package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/model"
)

const (
	statusCloudflareTimeout = 524
	statusOverloaded        = 529
	maxRetryAfter           = 24 * time.Hour
)

var (
	tooLong = regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|(prompt|input) is too long|` +
		`maximum (prompt|model) length|input token count.*exceeds|reduce the length of the messages|` +
		`range of input length|request_too_large`)
	// Waiting does not mend these, though they come as 429 or 500.
	permanent = regexp.MustCompile(`(?i)insufficient_quota|enforced_spend_limit_reached|billing_hard_limit|` +
		`requires --jinja|image input is not supported|failed to parse (messages|tools)`)
	markup = regexp.MustCompile(`(?is)<(script|style).*?</(script|style)>|<[^>]*>`)

	statusOfType = map[string]int{
		"invalid_request_error": http.StatusBadRequest,
		"authentication_error":  http.StatusUnauthorized,
		"billing_error":         http.StatusPaymentRequired,
		"permission_error":      http.StatusForbidden,
		"not_found_error":       http.StatusNotFound,
		"request_too_large":     http.StatusRequestEntityTooLarge,
		"rate_limit_error":      http.StatusTooManyRequests,
		"api_error":             http.StatusInternalServerError,
		"server_error":          http.StatusInternalServerError,
		"timeout_error":         http.StatusGatewayTimeout,
		"overloaded_error":      statusOverloaded,
	}
)

// Invalid refuses a request that cannot be put to the provider.
func Invalid(format string, args ...any) *model.Error {
	return &model.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...), Unbilled: true}
}

// Inside describes an error that came after a successful status, when billing may have begun.
func (p *Peer) Inside(body []byte) *model.Error {
	c := readComplaint(body)
	c.message = cmp.Or(c.message, "the provider reported an error and gave no reason")
	return p.classify(c.status, c)
}

// Malformed describes a successful status whose body is not the protocol's.
func (p *Peer) Malformed(body []byte) *model.Error {
	excerpt := cmp.Or(plainText(body), "(empty)")
	return &model.Error{Message: p.clean("the provider's reply is not in its protocol; check its kind and base URL: " + excerpt)}
}

func (p *Peer) refusal(resp *http.Response, body []byte) *model.Error {
	status := resp.StatusCode
	c := readComplaint(body)
	if status/100 == 3 {
		c.message = "the provider redirects, which is not followed; set its base URL to the final address"
	}
	c.message = cmp.Or(c.message, http.StatusText(status), "no reason given")
	failure := p.classify(status, c)
	failure.Unbilled = status != http.StatusGatewayTimeout && status != statusCloudflareTimeout
	failure.RetryAfter = retryAfter(resp.Header)
	if should, err := strconv.ParseBool(resp.Header.Get("X-Should-Retry")); err == nil {
		failure.Retryable = should
	}
	return failure
}

func (p *Peer) classify(status int, c complaint) *model.Error {
	said := c.codes + " " + c.message
	failure := &model.Error{Status: status, Message: p.clean(c.message)}
	failure.ContextTooLong = status != http.StatusTooManyRequests && tooLong.MatchString(said)
	switch status {
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		failure.Retryable = true
	default:
		failure.Retryable = status >= http.StatusInternalServerError
	}
	if failure.ContextTooLong || permanent.MatchString(said) {
		failure.Retryable = false
	}
	return failure
}

// retryAfter takes the longer wait, since the two headers can disagree.
func retryAfter(h http.Header) time.Duration {
	var wait time.Duration
	for name, unit := range map[string]time.Duration{"Retry-After": time.Second, "Retry-After-Ms": time.Millisecond} {
		if n, err := strconv.ParseFloat(h.Get(name), 64); err == nil && n > 0 {
			wait = max(wait, time.Duration(min(n*float64(unit), float64(maxRetryAfter))))
		}
	}
	if when, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		wait = max(wait, min(time.Until(when), maxRetryAfter))
	}
	return wait
}

// complaint is what an error body says, in whichever shape.
type complaint struct {
	message string
	codes   string
	status  int
}

func readComplaint(body []byte) complaint {
	var c complaint
	if !json.Valid(body) {
		c.message = plainText(body)
		return c
	}
	c.read(body, 0)
	return c
}

// read descends through the wrappers that vendors put around a message; inner codes win.
func (c *complaint) read(raw []byte, depth int) {
	if len(raw) == 0 || depth > 4 {
		return
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		if c.message != "" && text != "" {
			c.message += ": "
		}
		c.message += text
		return
	}
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) == nil && len(list) > 0 {
		c.read(list[0], depth+1)
		return
	}
	var o struct {
		Error, Message, Detail, Msg, Code json.RawMessage
		Type                              string
		Loc                               json.RawMessage
		StatusCode                        json.RawMessage `json:"status_code"`
		Metadata                          struct{ Raw json.RawMessage }
		Details                           struct {
			ErrorCode string `json:"error_code"`
		}
	}
	_ = json.Unmarshal(raw, &o) // a field of another shape is left empty
	c.codes += " " + o.Type + " " + string(o.Code) + " " + o.Details.ErrorCode
	c.status = cmp.Or(httpStatus(o.StatusCode), httpStatus(o.Code), statusOfType[o.Type], c.status)
	for _, inner := range []json.RawMessage{o.Error, o.Message, o.Detail, o.Msg, o.Metadata.Raw} {
		c.read(inner, depth+1)
	}
	if Present(o.Loc) {
		c.message += " at " + string(o.Loc)
	}
}

func httpStatus(raw json.RawMessage) int {
	if n, err := strconv.Atoi(strings.Trim(string(raw), `"`)); err == nil && n >= 400 && n < 600 {
		return n
	}
	return 0
}

func plainText(body []byte) string {
	return strings.TrimSpace(markup.ReplaceAllString(string(body[:min(len(body), maxErrorBytes)]), " "))
}
