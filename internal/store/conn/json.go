package conn

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/bursar/bursar/internal/quickjson"
)

// Encode writes a value as it is stored: JSON that reads well in redis-cli.
func Encode[T any](value T) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Errorf("a stored type cannot be encoded: %w", err))
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// Decode reads a stored value. An absent one is the zero value.
func Decode[T any](stored string) (T, error) {
	var value T
	if stored == "" {
		return value, nil
	}
	if err := quickjson.Unmarshal([]byte(stored), &value); err != nil {
		return value, fmt.Errorf("a stored %T is damaged: %w", value, err)
	}
	return value, nil
}

// DecodeAll reads a list of stored values.
func DecodeAll[T any](stored Reply) ([]T, error) {
	values := make([]T, len(stored))
	for i := range stored {
		var err error
		if values[i], err = Decode[T](stored.Text(i)); err != nil {
			return nil, err
		}
	}
	return values, nil
}
