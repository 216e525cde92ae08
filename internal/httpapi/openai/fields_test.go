package openai

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

var router = echo.New()

func posting(body string) echo.Context {
	return router.NewContext(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), nil)
}

func readChat(body string) error {
	var f chatForm
	_, err := new(server).decode(posting(body), &f)
	if err == nil {
		_, err = f.request()
	}
	return err
}

func readResponses(body string) error {
	var f responsesForm
	_, err := new(server).decode(posting(body), &f)
	if err == nil {
		_, err = f.request()
	}
	if err == nil {
		_, err = f.history()
	}
	return err
}

func FuzzABodyIsValidJSONOrA400(f *testing.F) {
	f.Add(`{"model":"m","messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"http://a"}}]}],"stop":"\n","n":1}`)
	f.Add(`{"messages":[null,{"role":"assistant","tool_calls":[null]}],"tools":[{"type":"function","function":null}],"tool_choice":{}}`)
	f.Add(`{"input":[{"type":"function_call"},{"id":"msg_1"},{"type":"function_call_output","call_id":"c","output":[]}],"text":{"format":{}}}`)
	f.Add(`{"input":"a" "model":"m"}`)
	f.Fuzz(func(t *testing.T, body string) {
		if strings.ContainsAny(body, "\x00\uFEFF\uFFFD") { // another encoding, which json.Valid cannot judge
			t.Skip()
		}
		for _, err := range []error{readChat(body), readResponses(body)} {
			if err == nil {
				require.True(t, json.Valid([]byte(body)))
			} else {
				require.Equal(t, api.CodeInvalidRequest, fault.From(err).Code)
			}
		}
	})
}

// BenchmarkReadingAChatRequest sets the whole translation of 20 messages against decoding them and no more.
func BenchmarkReadingAChatRequest(b *testing.B) {
	message := `{"role":"user","content":"` + strings.Repeat("some words ", 40) + `"}`
	body := `{"model":"m","temperature":0.5,"messages":[` + strings.Repeat(message+",", 19) + message + `]}`
	for name, read := range map[string]func() error{
		"translate": func() error { return readChat(body) },
		"bare":      func() error { return json.NewDecoder(posting(body).Request().Body).Decode(new(any)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
