package edge

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// MaxDepth bounds the nesting of a body's JSON.
const MaxDepth = 64

// ReadJSON decodes a request's body, whatever its content type says. An unknown field is an error,
// because a misspelt limit must not be taken for none.
func ReadJSON[T any](c echo.Context, into *T) error {
	body, err := ReadBody(c)
	if err != nil {
		return err
	}
	return DecodeJSON(body, into)
}

// ReadBody returns a request's body as UTF-8 with no byte order mark.
func ReadBody(c echo.Context) ([]byte, error) {
	r := c.Request()
	if coding := r.Header.Get(echo.HeaderContentEncoding); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, fault.Invalid("the body has Content-Encoding %.40q; send it uncompressed", coding)
	}
	// The declared length is trusted only so far: a sender may never deliver it.
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<10)+bytes.MinRead))
	if _, err := buffer.ReadFrom(r.Body); err != nil {
		if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, TooLarge(tooLarge.Limit)
		} else if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, fault.New(api.CodeRequestTimeout, "the body did not arrive in time (http.readTimeout)")
		}
		return nil, fault.Invalid("the body was cut off")
	}
	body := buffer.Bytes()
	if charset := charsetOf(body, r.Header.Get(echo.HeaderContentType)); charset != nil {
		var err error
		if body, err = charset.NewDecoder().Bytes(body); err != nil {
			return nil, fault.Invalid("the body is not in the charset that it declares")
		}
	}
	if !utf8.Valid(body) {
		return nil, fault.Invalid("the body is not valid UTF-8")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	return body, checkShape(body)
}

// TooLarge is the refusal of a body above the limit.
func TooLarge(limit int64) error {
	return fault.New(api.CodeTooLarge, "the body may have at most %d bytes (http.maxBodyBytes)", limit)
}

// charsetOf returns nil for UTF-8. Some clients declare Latin-1 whatever they send, so text that is
// valid UTF-8 is taken as such.
func charsetOf(body []byte, contentType string) encoding.Encoding {
	switch {
	case len(body) < 2:
		return nil
	case body[0] == 0xFF && body[1] == 0xFE || body[0] != 0 && body[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case body[0] == 0xFE && body[1] == 0xFF || body[0] == 0 && body[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !strings.Contains(contentType, ";") || utf8.Valid(body):
		return nil
	}
	_, params, _ := mime.ParseMediaType(contentType)
	switch strings.ToLower(params["charset"]) {
	case "iso-8859-1", "latin1", "windows-1252":
		return charmap.Windows1252
	default:
		return nil
	}
}

// checkShape refuses JSON that is too deep, and half of a surrogate pair, which decoding would
// silently turn into another character.
func checkShape(body []byte) error {
	depth, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch b := body[i]; {
		case b == '"':
			if inString = !inString; inString {
				i += plainRun(body[i+1:])
			}
		case inString && b == '\\':
			if unit := codeUnit(body[i:]); unit&0xFC00 == 0xD800 && codeUnit(body[i+6:])&0xFC00 == 0xDC00 {
				i += 10
			} else if unit&0xF800 == 0xD800 {
				return fault.Invalid("the body has %s at byte %d, which is half of a character and not valid UTF-8", body[i:i+6], i)
			}
			i++
		case inString:
		case b == '{' || b == '[':
			if depth++; depth > MaxDepth {
				return fault.Invalid("the body's JSON may be at most %d levels deep", MaxDepth)
			}
		case b == '}' || b == ']':
			depth--
		}
	}
	return nil
}

// plainRun is how many bytes come before the next quote or backslash.
func plainRun(text []byte) int {
	text, _, _ = bytes.Cut(text, []byte(`"`))
	text, _, _ = bytes.Cut(text, []byte(`\`))
	return len(text)
}

// codeUnit reads a \uXXXX escape; 0 if text starts with none.
func codeUnit(text []byte) uint64 {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return unit
}

// DecodeJSON is ReadJSON for a body that has been read.
func DecodeJSON[T any](body []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
			return fault.Invalid("the body goes on after its JSON ends at byte %d", decoder.InputOffset())
		}
		return nil
	}
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	badTime, isTime := errors.AsType[*time.ParseError](err)
	switch {
	case errors.Is(err, io.EOF):
		return fault.Invalid("the body is empty; send a JSON object")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Invalid("the body is not valid JSON: it ends too soon")
	case isSyntax:
		return fault.Invalid("the body is not valid JSON: %s at byte %d", syntax, syntax.Offset)
	case isMismatch && mismatch.Field == "":
		return fault.Invalid("the body must be a JSON object, not %.40s", mismatch.Value)
	case isMismatch:
		return fault.Invalid("%s must be %s, not %.40s", mismatch.Field, describe(mismatch.Type), mismatch.Value)
	case isTime:
		return fault.Invalid("%.60q is not a time; write one with its zone, such as 2030-01-31T12:00:00Z", badTime.Value)
	default:
		return fault.Invalid("the body is not accepted: %.300s", strings.TrimPrefix(err.Error(), "json: "))
	}
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.Number]() || kind == reflect.Float64:
		return "a number"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}
