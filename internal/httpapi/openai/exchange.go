package openai

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// exchange is one request on its way to an answer, whichever endpoint it came to.
type exchange struct {
	*server
	c       echo.Context
	caller  edge.Caller
	session string // "" when the request names none
	id      string
	created int64

	name    string         // the model as the client wrote it
	agent   *agent.Agent   // nil for a plain model
	models  []*meter.Model // all that could be called
	request model.Request

	references []reference
	keepText   bool // the client may refer to the answer by its ID
}

// answer is what an exchange came to.
type answer struct {
	model.Message
	vectors json.RawMessage
	finish  model.Finish
	usage   model.Usage
	receipt *receipt
}

// writer is an endpoint's form of an answer: whole, or as text that ends in an answer or a failure.
type writer interface {
	whole(a answer) error
	text(out *edge.Events, text string)
	end(out *edge.Events, a answer)
	fail(out *edge.Events, p problem)
}

// begin works out who pays and what is called, and refuses what the caller may not ask for.
func (s *server) begin(c echo.Context, f *common, req model.Request) (x *exchange, err error) {
	x = &exchange{server: s, c: c, id: rand.Text(), created: time.Now().Unix(), name: f.model, request: req}
	if x.caller, err = f.caller(c); err != nil {
		return nil, err
	}
	if x.session, err = edge.HeaderID(c, api.HeaderSession); err != nil {
		return nil, err
	}
	if x.session != "" {
		if _, err := x.caller.OwnSession(x.session); err != nil {
			return nil, err
		}
	}
	if err := x.choose(); err != nil {
		return nil, err
	}
	if err := x.checkSessionBudget(); err != nil {
		return nil, err
	}
	if req.Images() > 0 {
		for _, m := range x.models {
			if m.ImageTokens == 0 {
				return nil, fault.Invalid("the request has an image, and Bursar knows no bound on its price for the model %q; "+
					"the operator can set models.%[1]s.imageTokens", m.Name)
			}
		}
	}
	return x, nil
}

func (x *exchange) choose() (err error) {
	agentName, isAgent := strings.CutPrefix(x.name, agentPrefix)
	switch {
	case x.name == "":
		return invalid("model", "is missing; GET /v1/models lists the models and agents")
	case isAgent:
		if x.agent, err = x.caller.Agent(x.Runner.Agents, agentName); err != nil {
			return err
		}
		x.models = usable(x.caller, x.agent)
	case !x.caller.MayUseModel(x.name):
		return fault.New(api.CodeForbidden, "this key may not use the model %.200q", x.name)
	case x.Models[x.name] == nil:
		return unknownModel(x.name)
	default:
		x.models = []*meter.Model{x.Models[x.name]}
	}
	return nil
}

// checkSessionBudget keeps a user's key from reading and spending the budget of someone else's
// session. An agent's turn needs no such look, because it cannot begin there.
func (x *exchange) checkSessionBudget() error {
	user := x.caller.Key.User
	if user == "" || x.agent != nil || x.session == "" || x.session == session.DefaultID(user) ||
		len(x.Runner.Book.For(x.caller.Tenant).PerSession) == 0 {
		return nil
	}
	info, err := x.Sessions.Info(x.c.Request().Context(), session.Ref{Tenant: x.caller.Tenant, ID: x.session, AnyUser: true})
	switch {
	case errors.Is(err, session.ErrNotFound):
		return nil
	case err == nil && info.User != user:
		return session.ErrNotFound
	default:
		return err
	}
}

// serve gets the answer and writes it.
func (x *exchange) serve(w writer, stream bool) error {
	produce := x.complete
	if x.agent != nil {
		produce = x.converse
	}
	var live *relay
	if stream {
		live = &relay{out: edge.NewEvents(x.c), to: w}
	}
	// A stored session has its own history, and needs nothing of the client's.
	stateless := x.agent == nil || x.session == ""
	if stateless {
		if err := x.recall(); err != nil {
			return err
		}
	}
	a, err := produce(live)
	if err == nil && stateless {
		x.keep(&a.Message)
	}
	switch {
	case err != nil && (!stream || !live.out.Started()):
		return err
	case err != nil:
		_, p := explain(x.c, err)
		w.fail(live.out, p)
	case stream:
		w.end(live.out, a)
	default:
		a.receipt.setHeaders(x.c.Response().Header())
		return w.whole(a)
	}
	_ = live.out.Flush() // the client may have gone
	return nil
}

// relay is where a stream's text goes.
type relay struct {
	out *edge.Events
	to  writer
}

func (r *relay) text(text string) {
	if text != "" {
		r.to.text(r.out, text)
	}
}
