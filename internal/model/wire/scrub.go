package wire

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bursar/bursar/internal/model"
)

const (
	redacted        = "[redacted]"
	maxMessageBytes = 600
	// A shorter secret could be part of an ordinary word, so it is matched only as a whole one.
	longSecret = 8
)

var (
	userInfo = regexp.MustCompile(`://[^/\s]*@`)
	masked   = regexp.MustCompile(`([\w-]*)(?:\*{2,}|\.{3,}|…|•{2,})([\w-]*)`)
	word     = regexp.MustCompile(`[\w-]+`)
)

// secretsOf lists whatever in an endpoint may be a credential, longest first.
func secretsOf(e model.Endpoint) []string {
	secrets := []string{strings.TrimSpace(e.APIKey)}
	var maybe []string
	for _, value := range e.Headers {
		if fields := strings.Fields(value); len(fields) > 0 {
			maybe = append(maybe, fields[len(fields)-1]) // without "Bearer"
		}
	}
	if u, err := url.Parse(strings.TrimSpace(e.BaseURL)); err == nil {
		if u.User != nil {
			password, _ := u.User.Password()
			secrets = append(secrets, password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		}
		for _, values := range u.Query() {
			maybe = append(maybe, values...)
		}
	}
	secrets = append(secrets, slices.DeleteFunc(maybe, func(s string) bool { return len(s) < longSecret })...)
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// clean makes a provider's words fit for a caller or a log: one short line with no secret in it.
func (p *Peer) clean(message string) string {
	message = userInfo.ReplaceAllString(message, "://")
	for _, secret := range p.secrets {
		message = scrub(message, secret)
	}
	message = strings.Join(strings.FieldsFunc(message, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

func scrub(message, secret string) string {
	if len(secret) >= longSecret || word.FindString(secret) != secret {
		message = strings.NewReplacer(secret, redacted, url.QueryEscape(secret), redacted).Replace(message)
	}
	message = masked.ReplaceAllStringFunc(message, func(match string) string {
		ends := masked.FindStringSubmatch(match)
		head, tail := ends[1], ends[2]
		if len(head) >= 3 && strings.HasPrefix(secret, head) || len(tail) >= 3 && strings.HasSuffix(secret, tail) {
			return redacted
		}
		return match
	})
	return word.ReplaceAllStringFunc(message, func(w string) string {
		if w == secret || len(w) >= longSecret && (strings.HasPrefix(secret, w) || strings.HasSuffix(secret, w)) {
			return redacted
		}
		return w
	})
}
