package app

import (
	"time"

	"github.com/bursar/bursar/internal/alert"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/store/ledger"
)

// alertFlush is how long queued alerts get after the drain.
const alertFlush = 5 * time.Second

func (a *App) alerts(books *ledger.Ledger) []meter.Observer {
	announcer := alert.New(alert.Options(a.config.Alerts), books, a.log)
	a.closers = append(a.closers, func() error {
		within(alertFlush, announcer.Close)
		return nil
	})
	return []meter.Observer{announcer}
}
