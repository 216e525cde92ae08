package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// chat relays a stream from a frame of its own: each open stream keeps this goroutine's stack.
func (s *server) chat(c echo.Context) error {
	stream, sessionID, err := s.takeTurn(c)
	if stream == nil {
		return err
	}
	return newRelay(c, sessionID).run(stream, s.Config.HTTP.KeepAlive)
}

// takeTurn answers a plain request, or starts a streamed turn and returns its stream.
func (s *server) takeTurn(c echo.Context) (_ *agent.Stream, sessionID string, _ error) {
	var req api.ChatRequest
	if err := edge.ReadJSON(c, &req); err != nil {
		return nil, "", err
	}
	in, err := s.chatInput(c, req)
	if err != nil {
		return nil, "", err
	}
	ctx := logs.With(c.Request().Context(), zap.String("session", in.Payer.Session))
	if req.Stream {
		lastSeen, err := lastEventID(c, 0)
		if err != nil {
			return nil, "", err
		}
		return s.Runner.Stream(ctx, in, lastSeen), in.Payer.Session, nil
	}
	outcome, err := s.Runner.Run(ctx, in)
	if err == nil {
		err = edge.JSON(c, http.StatusOK, view{edge.CallerOf(c), in.Payer.Session}.reply(outcome))
	}
	return nil, "", err
}

func (s *server) chatInput(c echo.Context, req api.ChatRequest) (in agent.Input, err error) {
	caller := edge.CallerOf(c)
	if strings.TrimSpace(req.Message) == "" {
		return in, fault.Invalid(`message is empty; send {"message": "your text"}`)
	}
	in = agent.Input{Message: req.Message, OnBusy: api.OnBusy(strings.ToLower(string(req.OnBusy))), Models: caller.Key.Models}
	switch in.OnBusy {
	case "", api.OnBusyQueue, api.OnBusyReject, api.OnBusyInterrupt:
	default:
		return in, fault.Invalid("onBusy must be queue, reject or interrupt, not %.40q", req.OnBusy)
	}
	id, err := edge.HeaderID(c, api.HeaderSession)
	if err != nil {
		return in, err
	}
	if id, err = caller.OwnSession(id); err != nil {
		return in, err
	}
	in.Payer = caller.Payer(id)
	if in.IdempotencyKey, err = edge.HeaderID(c, api.HeaderIdempotencyKey); err != nil {
		return in, err
	}
	if l := req.Limits; l != nil {
		in.Payer.Tighter, err = parseLimits("limits.", map[budget.Type]json.Number{
			budget.TokensPerRequest:           l.MaxTokensPerRequest,
			budget.CostPerRequest:             l.MaxCostPerRequestUSD,
			budget.ToolCallsPerRequest:        l.MaxToolCallsPerRequest,
			budget.RetriesPerTool:             l.MaxRetriesPerTool,
			budget.WallClockSecondsPerRequest: l.MaxWallClockSecondsPerRequest,
		})
		if err != nil {
			return in, err
		}
	}
	in.Agent, err = caller.Agent(s.Runner.Agents, cmp.Or(req.Agent, "default"))
	return in, err
}

// parseLimits reads those of a body's limits that are present. prefix is the path to them.
func parseLimits(prefix string, given map[budget.Type]json.Number) (budget.Limits, error) {
	limits := budget.Limits{}
	for _, t := range budget.Types {
		if given[t] == "" {
			continue
		}
		amount, err := t.Unit().Parse(string(given[t]))
		if err != nil {
			return nil, fault.Invalid("%s%s %v", prefix, t.Setting(), err)
		} else if amount < 0 {
			return nil, fault.Invalid("%s%s must not be negative", prefix, t.Setting())
		}
		limits[t] = amount
	}
	return limits, nil
}

func (s *server) cancel(c echo.Context, ref session.Ref) error {
	turnID, err := s.Sessions.Cancel(c.Request().Context(), ref)
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, api.Cancelled{Cancelled: turnID != "", TurnID: turnID})
}

func (s *server) events(c echo.Context, ref session.Ref) error {
	lastSeen, err := lastEventID(c, -1)
	if err != nil {
		return err
	}
	return newRelay(c, ref.ID).run(s.Runner.Follow(c.Request().Context(), ref, lastSeen), s.Config.HTTP.KeepAlive)
}

func lastEventID(c echo.Context, absent int64) (int64, error) {
	text := c.Request().Header.Get(api.HeaderLastEventID)
	if text == "" {
		return absent, nil
	}
	id, err := strconv.ParseInt(text, 10, 53)
	if err != nil || id < 0 {
		return 0, fault.Invalid("%s must be the id of an event, not %.40q", api.HeaderLastEventID, text)
	}
	if id == 0 {
		return absent, nil
	}
	return id, nil
}
