package rig

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/bursar/bursar/pkg/api"
)

const chatPath = "/api/chat"

// Chat takes one turn, which must end with status 200.
func (c Client) Chat(message string) api.ChatResponse {
	c.t.Helper()
	return c.Send(api.ChatRequest{Message: message}).Chat()
}

// Send posts to /api/chat, for a test that sets more than the message or expects an error.
func (c Client) Send(req api.ChatRequest) *Response {
	c.t.Helper()
	return c.Post(chatPath, req)
}

// GoChat starts a turn in the background.
func (c Client) GoChat(message string) *Pending {
	return c.Go(http.MethodPost, chatPath, api.ChatRequest{Message: message})
}

// ChatStream starts a streamed turn.
func (c Client) ChatStream(message string) *Stream {
	c.t.Helper()
	return c.Stream(http.MethodPost, chatPath, api.ChatRequest{Message: message, Stream: true})
}

// SessionPath is /api/sessions/{id} for the client's session, or for its default one.
func (c Client) SessionPath() string {
	fallback := "default"
	if user := c.header.Get(api.HeaderUser); user != "" {
		fallback = "user:" + user
	}
	return "/api/sessions/" + url.PathEscape(cmp.Or(c.header.Get(api.HeaderSession), fallback))
}

// Transcript returns the messages of the client's session.
func (c Client) Transcript() []api.Message {
	c.t.Helper()
	return Get[api.Transcript](c, c.SessionPath()+"/transcript").Messages
}

// Lines is Transcript in short, for comparing: each message as "role: content".
func (c Client) Lines() []string {
	c.t.Helper()
	var lines []string
	for _, m := range c.Transcript() {
		lines = append(lines, m.Role+": "+m.Content)
	}
	return lines
}

// Cancel stops the running turn of the client's session.
func (c Client) Cancel() api.Cancelled {
	c.t.Helper()
	return JSON[api.Cancelled](c.Post(c.SessionPath()+"/cancel", nil).Expect(http.StatusOK))
}

// Guardrail returns the status of a limit, such as "CostPerDay", in its default scope.
func (c Client) Guardrail(limit string) api.LimitStatus {
	c.t.Helper()
	return c.GuardrailIn("", limit)
}

// GuardrailIn is Guardrail in a scope, such as "user". The user and session are the client's.
func (c Client) GuardrailIn(scope, limit string) api.LimitStatus {
	c.t.Helper()
	return Get[api.LimitStatus](c, "/api/budget/guardrails/"+limit+c.guardrailQuery(scope))
}

// Guardrails returns all limits, and the request counters of the client's session.
func (c Client) Guardrails() api.Guardrails {
	c.t.Helper()
	return Get[api.Guardrails](c, "/api/budget/guardrails"+c.guardrailQuery(""))
}

func (c Client) guardrailQuery(scope string) string {
	query := url.Values{}
	for name, value := range map[string]string{
		"scope": scope, "sessionId": c.header.Get(api.HeaderSession), "userId": c.header.Get(api.HeaderUser),
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}
