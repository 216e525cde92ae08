package sessions_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

var oddIDs = []string{
	"a@b.example", "auth0|7", "a:b", "a%3Ab", "{x}", "x", "}", "a/b", "a%2Fb", "*", "?", "[a]", "a", "A", "a b", "a+b", `a\b`,
	"100%", "#1", `"'<&>`, "Сессия", "é", "e\u0301", "🙂", "x}:meta", "transcript", strings.Repeat("я", 100),
}

func TestOddIDsWorkAndNeverCollide(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "budget: {perUser: {maxCallsPerDay: 99}, perSession: {maxCallsPerDay: 99}}"})
	for i, id := range oddIDs {
		r.Session(id).Chat(fmt.Sprint("session ", i))
		r.User(id).Chat(fmt.Sprint("user ", i))
		r.Put("/api/users/"+url.PathEscape(id)+"/facts/"+url.PathEscape(id), fmt.Sprintf(`{"value": %d}`, i)).Expect(http.StatusOK)
		r.Put("/api/sessions/notes/memory/"+url.PathEscape(id), fmt.Sprintf(`{"value": %d}`, i)).Expect(http.StatusOK)
	}
	working := rig.Get[api.WorkingMemory](r.Client, "/api/sessions/notes/memory").Memory
	for i, id := range oddIDs {
		require.Equal(t, []string{fmt.Sprint("user: session ", i), fmt.Sprint("assistant: session ", i)}, r.Session(id).Lines(), id)
		require.Equal(t, []string{fmt.Sprint("user: user ", i), fmt.Sprint("assistant: user ", i)}, r.User(id).Lines(), id)
		require.Equal(t, []string{"user:" + id}, listed(r.Client, "?userId="+url.QueryEscape(id)))
		require.Equal(t, json.Number("1"), r.User(id).GuardrailIn("user", "CallsPerDay").Current, id)
		require.Equal(t, json.Number("1"), r.Session(id).GuardrailIn("session", "CallsPerDay").Current, id)
		facts := rig.Get[api.Facts](r.Client, "/api/users/"+url.PathEscape(id)+"/facts").Facts
		require.Len(t, facts, 1, id)
		require.Equal(t, fmt.Sprint(i), string(facts[id].Value))
		require.Equal(t, fmt.Sprint(i), string(working[id].Value))
	}
	r.Delete("/api/sessions/*").Expect(http.StatusNoContent)
	r.Delete("/api/users/*").Expect(http.StatusNoContent)
	require.Len(t, listed(r.Client, "?limit=1000"), 2*len(oddIDs)+1-2)
}

func TestTextAndJSONComeBackExactly(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	const text = "  <b>&amp;</b> \"q\" \\n \r\n\t\x00 \u2028 \uFEFF 𝄞 e\u0301 %s ${HOME} "
	require.Equal(t, text, r.Chat(text).Answer)
	require.Equal(t, []string{"user: " + text, "assistant: " + text}, r.Lines())
	require.Equal(t, text, info(r.Client).LastInput)
	r.Post("/api/users/ann/episodes", api.Episode{Summary: text}).Expect(http.StatusCreated)
	require.Equal(t, text, rig.Get[api.Episodes](r.Client, "/api/users/ann/episodes").Episodes[0].Summary)

	for _, value := range []string{
		`12345678901234567890123`, `1.10`, `-0`, `1E30`, `null`, `false`, `""`, `[]`, `{}`, `"<\u00e9é\/>"`, `{"z":1,"a":[{},[],null]}`,
	} {
		for _, path := range []string{"/api/sessions/default/memory/k", "/api/users/ann/facts/k"} {
			r.Put(path, `{"value": `+value+`}`).Expect(http.StatusOK)
			require.Equal(t, value, string(rig.Get[api.Entry](r.Client, path).Value), path)
		}
	}
}

func TestARequestWorksHoweverPeopleSendIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	const body = `{"message": "café"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body + "\r\n")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		contentType string
		body        io.Reader
	}{
		"curl -d":          {"application/x-www-form-urlencoded", strings.NewReader(body)},
		"no content type":  {"", strings.NewReader(body)},
		"fetch":            {"text/plain;charset=UTF-8", strings.NewReader(body)},
		"a charset":        {"Application/JSON; Charset=\"utf-8\"", strings.NewReader(body)},
		"a BOM":            {"application/json", strings.NewReader("\uFEFF" + body)},
		"PowerShell's >":   {"application/json", strings.NewReader(utf16)},
		"Latin-1":          {"application/json; charset=ISO-8859-1", strings.NewReader("{\"message\": \"caf\xe9\"}")},
		"a false Latin-1":  {"application/json; charset=ISO-8859-1", strings.NewReader(body)},
		"a capital letter": {"application/json", strings.NewReader(`{"Message": "caf\u00e9", "Agent": null, "OnBusy": "Queue"}`)},
		"chunks":           {"application/json", iotest.OneByteReader(strings.NewReader(body))},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.URL()+"/api/chat", c.body)
		require.NoError(t, err)
		if c.contentType != "" {
			req.Header.Set("Content-Type", c.contentType)
		}
		res, err := r.HTTP.Do(req)
		require.NoError(t, err)
		var reply api.ChatResponse
		require.NoError(t, json.NewDecoder(res.Body).Decode(&reply))
		require.NoError(t, res.Body.Close())
		require.Equal(t, "café", reply.Answer, name)
	}
}

func TestABrokenRequestIsToldTheCauseAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	for body, cause := range map[string]string{
		"{\"message\": \"caf\xe9\"}":       "not valid UTF-8",
		`{"message": "\ud83d"}`:            "half of a character",
		`{"message": "\ud83d\ud83d"}`:      "half of a character",
		`{"message": "\ud8`:                "ends too soon",
		"":                                 "empty",
		`{"message": " "}`:                 "message is empty",
		`{"mesage": "hi"}`:                 "mesage",
		`{"message": 7}`:                   "message must be a string",
		`"hi"`:                             "must be a JSON object",
		`{message: hi}`:                    "not valid JSON",
		`message=hi`:                       "not valid JSON",
		`{"message": "a"}{"message": "b"}`: "goes on",
	} {
		require.Contains(t, r.Post("/api/chat", body).Failure(http.StatusBadRequest).Message, cause, body)
	}
	require.Contains(t, r.User("caf\xe9").Send(api.ChatRequest{Message: "hi"}).Failure(http.StatusBadRequest).Message, "UTF-8")
	require.Contains(t, r.Get("/api/sessions/caf%E9").Failure(http.StatusBadRequest).Message, "UTF-8")
	require.Contains(t, r.Get("/api/sessions?userId=100%").Failure(http.StatusBadRequest).Message, "percent-encoded")
	require.Empty(t, r.Keys("*"))
}
