package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bursar/bursar/internal/quickjson"
)

// reserved are the fields that a hold was computed from. No extra field may replace them.
var reserved = []string{
	"model", "messages", "system", "input", "tools", "stream", "stream_options", "max_tokens", "max_completion_tokens",
}

// Encode writes a request body, with the extra fields laid over its top level.
func Encode[Body any](body *Body, extra map[string]json.RawMessage) ([]byte, error) {
	data, err := json.Marshal(body)
	if err == nil && len(extra) > 0 {
		data, err = overlay(data, extra)
	}
	if err != nil {
		return nil, Invalid("cannot write the request: %v", err)
	}
	return data, nil
}

func overlay(data []byte, extra map[string]json.RawMessage) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	for name, value := range extra {
		// Servers written in Go match field names without regard to case.
		if slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, name) }) {
			return nil, errors.New(name + " cannot be set as an extra field")
		}
		fields[name] = value
	}
	return json.Marshal(fields)
}

// Decode reads JSON into v and leaves out any field of an unexpected type, so that one vendor's
// oddity does not lose a reply that was paid for.
func Decode[T any](data []byte, v *T) error {
	err := quickjson.Unmarshal(data, v)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd {
		return nil
	}
	return err
}

// Present tells whether a field holds something.
func Present(raw json.RawMessage) bool {
	switch string(raw) {
	case "", "null", `""`, "{}", "[]", "false":
		return false
	}
	return true
}

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 40

// Count is a number of tokens that may be unknown. Null, negative and unreadable values leave it as it was.
type Count struct {
	N     int64
	Known bool
}

// UnmarshalJSON takes whole, fractional and quoted numbers.
func (c *Count) UnmarshalJSON(data []byte) error {
	if n, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64); err == nil && n >= 0 {
		*c = Count{N: int64(math.Ceil(min(n, maxCount))), Known: true}
	}
	return nil
}

// Update takes a later report of the same count, if there was one.
func (c *Count) Update(later Count) {
	if later.Known {
		*c = later
	}
}
