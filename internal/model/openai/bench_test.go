package openai_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/openai"
	"github.com/bursar/bursar/internal/model/wire"
)

// BenchmarkCall compares a call with a bare HTTP exchange of the same size. Both include the server.
func BenchmarkCall(b *testing.B) {
	text := strings.Repeat("Some words. ", 20)
	body := `{"choices":[{"message":{"content":"` + text + `"},"finish_reason":"stop"}],` + counts + `}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	client := wire.NewClient()

	b.Run("bare", func(b *testing.B) {
		prompt := strings.Repeat(text, 10)
		for b.Loop() {
			resp, err := client.Post(server.URL, "application/json", strings.NewReader(prompt))
			require.NoError(b, err)
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
		}
	})
	b.Run("codec", func(b *testing.B) {
		p, req := openai.New(model.Endpoint{BaseURL: server.URL}, client), ask()
		for range 5 {
			req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Content: text}, model.Message{Role: model.User, Content: text})
		}
		for b.Loop() {
			_, err := p.Complete(b.Context(), req, nil)
			require.NoError(b, err)
		}
	})
}
