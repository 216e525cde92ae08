package app

import (
	"context"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/store/ledger"
	"github.com/bursar/bursar/pkg/api"
)

// auditedLedger notes the calls that an admin's block refuses. No limit is reached there, so the
// meter's observers do not hear of them.
type auditedLedger struct {
	*ledger.Ledger
	audit *audit.Log
}

func (l auditedLedger) Hold(ctx context.Context, ask budget.Ask) (budget.Answer, error) {
	answer, err := l.Ledger.Hold(ctx, ask)
	if fault.Is(err, api.CodeBlocked) {
		l.audit.Refuse(ask.Payer, fault.From(err).Message)
	}
	return answer, err
}
