package fakeprovider

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
)

// Vector is the embedding of a text: always the same four numbers.
func Vector(text string) []float32 {
	sum := sha256.Sum256([]byte(text))
	return []float32{float32(sum[0]) / 256, float32(sum[1]) / 256, float32(sum[2]) / 256, float32(sum[3]) / 256}
}

func parseEmbeddings(r *Request) error {
	var in struct {
		Model  string
		Input  json.RawMessage
		Format string `json:"encoding_format"`
	}
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	r.Model, r.base64 = in.Model, in.Format == "base64"
	inputs, err := embeddingInputs(in.Input)
	for _, text := range inputs {
		r.Messages = append(r.Messages, Message{Role: "user", Content: text})
	}
	return err
}

// embeddingInputs reads one input or a list. Each is text, or tokens, which become text of their size.
func embeddingInputs(raw json.RawMessage) (inputs []string, err error) {
	list := "[" + string(raw) + "]"
	for _, candidate := range []string{string(raw), list} {
		var texts []string
		if json.Unmarshal([]byte(candidate), &texts) == nil {
			return texts, nil
		}
		var tokens [][]int
		if err = json.Unmarshal([]byte(candidate), &tokens); err == nil {
			for _, input := range tokens {
				inputs = append(inputs, strings.Repeat("x", len(input)*bytesPerToken))
			}
			return inputs, nil
		}
	}
	return nil, err
}

func embeddings(c *call) string {
	var data []string
	for i, m := range c.req.Messages {
		// None of these can fail on four finite numbers.
		vector, _ := json.Marshal(Vector(m.Content))
		if c.req.base64 {
			packed, _ := binary.Append(nil, binary.LittleEndian, Vector(m.Content))
			vector, _ = json.Marshal(packed)
		}
		data = append(data, fmt.Sprintf(`{"object":"embedding","index":%d,"embedding":%s}`, i, vector))
	}
	return fmt.Sprintf(`{"object":"list","model":%s,"data":[%s]%s}`, quote(c.req.Model), strings.Join(data, ","), c.usageField())
}
