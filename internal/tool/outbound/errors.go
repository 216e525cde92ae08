package outbound

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/internal/tool"
)

const (
	maxRefusalBytes = 2 << 10
	minSecretBytes  = 4 // hiding a value such as "1" would only garble the text
)

// Secrets are the values that an error must not show. Servers do quote the key that they refuse.
type Secrets struct{ hider *strings.Replacer }

// NewSecrets returns the Secrets that hide values.
func NewSecrets(values ...string) Secrets {
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, value := range slices.SortedFunc(slices.Values(values), longestFirst) {
		if len(value) >= minSecretBytes {
			pairs = append(pairs, value, "[hidden]")
		}
	}
	return Secrets{strings.NewReplacer(pairs...)}
}

func urlSecrets(u *url.URL) []string {
	secrets := []string{u.RawQuery}
	for _, values := range u.Query() {
		secrets = append(secrets, values...)
	}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		secrets = append(secrets, cmp.Or(password, u.User.Username()), basic)
	}
	return secrets
}

// Hide returns text without the secrets.
func (s Secrets) Hide(text string) string { return s.hider.Replace(text) }

// Field is err for the log, without the secrets and without its URL, whose path may be one.
func (s Secrets) Field(err error) zap.Field {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return zap.String("error", s.Hide(err.Error()))
}

// Refusal is the error for a response whose status is not a success. It reads the body.
func (s Secrets) Refusal(resp *http.Response) error {
	status := strings.TrimSpace(fmt.Sprintf("the tool answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if resp.StatusCode < http.StatusBadRequest {
		return tool.Permanent(errors.New(status + ", and redirects are not followed"))
	}
	// More is read than is shown, so that the cut cannot leave half a secret. The status says enough if reading fails.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 16*maxRefusalBytes))
	if text := strings.TrimSpace(s.Hide(strings.ToValidUTF8(string(body), "\uFFFD"))); len(text) > maxRefusalBytes {
		status += ": " + tool.CutHead(text, -1, maxRefusalBytes)
	} else if text != "" {
		status += ": " + text
	}
	err := errors.New(status)
	if resp.StatusCode >= http.StatusInternalServerError ||
		resp.StatusCode == http.StatusRequestTimeout || resp.StatusCode == http.StatusTooManyRequests {
		return err
	}
	return tool.Permanent(err)
}

// WithTimeout bounds one call, with a cause that the model can read.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the tool timed out after %s; it may still have run", timeout))
}

// Failure is the error for a call that got no answer. The model learns whether the tool may have
// run; addresses and the like go only to the log.
func (s Secrets) Failure(ctx context.Context, name string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	logs.From(ctx).Warn("tool gave no answer", zap.String("tool", name), s.Field(err))
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return errors.New("the tool could not be reached, and did not run")
	}
	return errors.New("the connection to the tool failed before its answer arrived; it may still have run")
}
