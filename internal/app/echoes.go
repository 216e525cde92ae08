package app

import "github.com/bursar/bursar/internal/httpapi"

func (a *App) echoes() httpapi.Echoes { return nil }
