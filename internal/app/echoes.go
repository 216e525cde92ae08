package app

import (
	"github.com/bursar/bursar/internal/httpapi"
	"github.com/bursar/bursar/internal/store/echoes"
)

func (a *App) echoes() httpapi.Echoes { return echoes.New(a.redis) }
