package app

import (
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/store/ledger"
)

func (a *App) alerts(_ *ledger.Ledger) []meter.Observer { return nil }
