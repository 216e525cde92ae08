package openai

import (
	"context"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

// Echoes briefly keeps the parts of an answer that its provider needs back and a stock client drops.
type Echoes interface {
	Keep(ctx context.Context, tenant, user, id string, echo model.Message) error
	// Recall leaves out the IDs that it does not have for this user.
	Recall(ctx context.Context, tenant, user string, ids []string) (map[string]model.Message, error)
}

const (
	// callPrefix marks a tool call whose answer has an echo. Vendors repeat their IDs across replies, so
	// the client gets one of ours: the prefix, the exchange's ID, "_" and the call's position.
	callPrefix = "call_bsr"
	itemPrefix = "msg_"
	idLength   = 26 // of rand.Text
	// maxEchoes bounds what one request can make Redis send.
	maxEchoes = 1000
)

// reference is a message of which the client sent only the ID.
type reference struct {
	message int
	item    string
}

func (r reference) id() string { return strings.TrimPrefix(r.item, itemPrefix) }

func parseCallID(callID string) (id string, position int, ours bool) {
	rest, ours := strings.CutPrefix(callID, callPrefix)
	id, number, _ := strings.Cut(rest, "_")
	if !ours || len(id) != idLength {
		return "", 0, false
	}
	position, err := strconv.Atoi(number)
	return id, position, err == nil && position >= 0
}

// keep stores the answer's echo, if it needs one. The answer is paid for, so it goes out even if that fails.
func (x *exchange) keep(m *model.Message) {
	var echo model.Message
	if x.keepText {
		echo.Content = m.Content
	}
	if m.Native != nil && len(m.ToolCalls) > 0 {
		echo.Native = m.Native
		for _, call := range m.ToolCalls {
			echo.ToolCalls = append(echo.ToolCalls, model.ToolCall{ID: call.ID})
		}
	}
	if echo.Native == nil && (!x.keepText || m.Content == "" && len(m.ToolCalls) > 0) {
		return
	}
	echo.Role = model.Assistant
	ctx := x.c.Request().Context()
	if err := x.Echoes.Keep(ctx, x.caller.Tenant, x.caller.User, x.id, echo); err != nil {
		logs.From(ctx).Warn("an answer's reasoning was not kept for the client's next request", zap.Error(err))
		return
	}
	for i := range echo.ToolCalls {
		m.ToolCalls[i].ID = callPrefix + x.id + "_" + strconv.Itoa(i)
	}
}

// recall puts back into the client's history what was kept of it. Without our IDs there, it asks Redis nothing.
func (x *exchange) recall() error {
	ids := x.echoIDs()
	if len(ids) == 0 && len(x.references) == 0 {
		return nil
	}
	echoes, err := x.Echoes.Recall(x.c.Request().Context(), x.caller.Tenant, x.caller.User, ids)
	if err != nil {
		return err
	}
	// Each echo is used once, or a small request could name a large one over and over.
	used := map[string]bool{}
	for _, r := range x.references {
		echo, kept := echoes[r.id()]
		onlyNative := echo.Native != nil && echo.Content == ""
		if !kept || onlyNative || used[r.id()] {
			return invalid("input", "refers to the item %.60q, which is not kept or is named twice; "+
				"set store to false, so that your client sends each message itself", r.item)
		}
		used[r.id()] = true
		x.request.Messages[r.message].Content += echo.Content
	}
	restoreCalls(x.request.Messages, echoes)
	return nil
}

// echoIDs lists the latest answers that the history names.
func (x *exchange) echoIDs() []string {
	var ids []string
	seen := map[string]bool{}
	add := func(id string) {
		if len(id) == idLength && !seen[id] {
			seen[id], ids = true, append(ids, id)
		}
	}
	for _, m := range x.request.Messages {
		for _, call := range m.ToolCalls {
			if id, _, ours := parseCallID(call.ID); ours {
				add(id)
			}
		}
	}
	for _, r := range x.references {
		add(r.id())
	}
	return ids[max(len(ids)-maxEchoes, 0):]
}

// restoreCalls gives calls and results the provider's own IDs again, and each message its Native.
func restoreCalls(messages []model.Message, echoes map[string]model.Message) {
	restore := func(callID *string) (id string, first bool) {
		id, position, ours := parseCallID(*callID)
		if !ours || position >= len(echoes[id].ToolCalls) {
			return "", false
		}
		*callID = echoes[id].ToolCalls[position].ID
		return id, position == 0
	}
	attached := map[string]bool{}
	for i := range messages {
		m := &messages[i]
		restore(&m.ToolCallID)
		for j := range m.ToolCalls {
			if id, first := restore(&m.ToolCalls[j].ID); first && !attached[id] {
				m.Native, attached[id] = echoes[id].Native, true
			}
		}
	}
}
