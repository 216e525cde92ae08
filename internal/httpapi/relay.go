package httpapi

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// relay writes a turn's stream to the client. While it waits, its goroutine uses less than a quarter
// of a 16 KiB stack, which lets the runtime halve that.
type relay struct {
	c    echo.Context
	out  *edge.Events
	view view
}

func newRelay(c echo.Context, sessionID string) *relay {
	return &relay{c, edge.NewEvents(c), view{edge.CallerOf(c), sessionID}}
}

func (r *relay) run(stream *agent.Stream, keepAlive time.Duration) error {
	err := r.out.Pump(stream, keepAlive, r.send)
	switch {
	case err != nil && !r.out.Started():
		return err
	case err != nil:
		r.fail(0, err)
	case !r.out.Started(): // this status stops an EventSource from reconnecting
		return r.c.NoContent(http.StatusNoContent)
	}
	return r.out.Flush()
}

func (r *relay) send(e session.Event) error {
	if e.Failure != nil {
		r.fail(e.ID, e.Failure)
	} else {
		r.view.send(r.out, e)
	}
	return nil
}

func (r *relay) fail(id int64, err error) {
	_, failure := edge.Explain(r.c, err)
	edge.Send(r.out, id, api.EventError, api.ErrorResponse{Error: failure})
}
