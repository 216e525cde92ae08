package edge

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
)

// MaxIDBytes bounds every ID.
const MaxIDBytes = 200

// CheckID refuses what cannot be an ID. Spaces at the ends would not survive a header.
func CheckID(name, id string) error {
	limit := MaxIDBytes
	if strings.HasPrefix(id, session.UserPrefix) && strings.Contains(strings.ToLower(name), "session") {
		limit += len(session.UserPrefix)
	}
	switch {
	case id == "":
		return fault.Invalid("%s is empty; give it a value or leave it out", name)
	case len(id) > limit:
		return fault.Invalid("%s has %d bytes; an ID may have at most %d", name, len(id), MaxIDBytes)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) || strings.Trim(id, " ") != id:
		return fault.Invalid("%s must be printable UTF-8, with no space at either end", name)
	default:
		return nil
	}
}

// HeaderID returns the ID in a header, or "" if the header is absent.
func HeaderID(c echo.Context, name string) (string, error) {
	return oneID(name, c.Request().Header.Values(name))
}

// QueryID returns the ID in a query parameter, or "" if that is absent or empty.
func QueryID(c echo.Context, name string) (string, error) {
	return oneID(name, slices.DeleteFunc(slices.Clone(c.QueryParams()[name]), func(v string) bool { return v == "" }))
}

func oneID(name string, values []string) (string, error) {
	if len(values) == 0 {
		return "", nil
	}
	if slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
		return "", fault.Invalid("%s is given more than once, with different values", name)
	}
	return values[0], CheckID(name, values[0])
}

// PathID returns the ID in a path parameter. Routes match on the escaped path, so it may hold a slash.
func PathID(c echo.Context, name string) (string, error) {
	id, err := url.PathUnescape(c.Param(name))
	if err != nil {
		return "", fault.Invalid("%s in the path is not properly percent-encoded", name)
	}
	return id, CheckID(name, id)
}

// QueryInt returns a whole number from least to most in a query parameter, or absent.
func QueryInt(c echo.Context, name string, absent, least, most int64) (int64, error) {
	text := c.QueryParam(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, fault.Invalid("%s must be a whole number from %d to %d, not %.40q", name, least, most, text)
	}
	return n, nil
}
