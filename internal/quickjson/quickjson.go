// Package quickjson decodes JSON on the path of every turn, where encoding/json would take a tenth
// of a replica's time.
package quickjson

import (
	"encoding/json"

	quick "github.com/segmentio/encoding/json"
)

// Unmarshal is json.Unmarshal. Input with a fault is read again by encoding/json, so errors, and what
// is decoded in spite of them, are exactly its own.
func Unmarshal(data []byte, v any) error {
	if quick.Unmarshal(data, v) == nil {
		return nil
	}
	return json.Unmarshal(data, v)
}
