package demo

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"strings"
	"unicode"

	"github.com/bursar/bursar/internal/model"
)

const (
	usualDimensions = 64
	maxDimensions   = 3072
	maxInputs       = 2048
)

type entry struct {
	Object    string `json:"object"`
	Index     int    `json:"index"`
	Embedding any    `json:"embedding"` // numbers, or base64 of them
}

func embed(e *model.Embedding) (json.RawMessage, error) {
	inputs, dimensions := inputsOf(e.Input), cmp.Or(e.Dimensions, usualDimensions)
	if len(inputs) == 0 || len(inputs) > maxInputs || dimensions < 1 || dimensions > maxDimensions {
		return nil, &model.Error{Status: http.StatusBadRequest, Unbilled: true, Message: fmt.Sprintf(
			"the demo model embeds 1 to %d texts in 1 to %d dimensions", maxInputs, maxDimensions)}
	}
	entries := make([]entry, len(inputs))
	for i, input := range inputs {
		vector := vectorOf(input, dimensions)
		entries[i] = entry{"embedding", i, vector}
		if e.EncodingFormat == "base64" {
			packed, _ := binary.Append(nil, binary.LittleEndian, vector) // numbers always encode
			entries[i].Embedding = base64.StdEncoding.EncodeToString(packed)
		}
	}
	return json.Marshal(entries)
}

// inputsOf reads text or tokens, one or a list.
func inputsOf(input json.RawMessage) []string {
	var text string
	if json.Unmarshal(input, &text) == nil {
		return []string{text}
	}
	var tokens []int
	if json.Unmarshal(input, &tokens) == nil && len(tokens) > 0 {
		return []string{string(input)}
	}
	var list []json.RawMessage
	if json.Unmarshal(input, &list) != nil {
		return nil
	}
	inputs := make([]string, len(list))
	for i, item := range list {
		if json.Unmarshal(item, &inputs[i]) != nil {
			inputs[i] = string(item)
		}
	}
	return inputs
}

// vectorOf hashes words into a unit vector, so that texts with words in common lie close together.
func vectorOf(text string, dimensions int) []float32 {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		words = []string{text}
	}
	vector := make([]float32, dimensions)
	for _, word := range words {
		vector[int64(crc32.ChecksumIEEE([]byte(word)))%int64(dimensions)]++
	}
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}
