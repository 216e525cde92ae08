package budget

import (
	"maps"
	"slices"
	"strings"
)

// Type names a limit.
type Type string

// The limit types.
const (
	TokensPerRequest           Type = "TokensPerRequest"
	CostPerRequest             Type = "CostPerRequest"
	ToolCallsPerRequest        Type = "ToolCallsPerRequest"
	RetriesPerTool             Type = "RetriesPerTool"
	WallClockSecondsPerRequest Type = "WallClockSecondsPerRequest"
	StorageBytes               Type = "StorageBytes"
	TokensPerDay               Type = "TokensPerDay"
	CallsPerDay                Type = "CallsPerDay"
	CostPerDay                 Type = "CostPerDay"
	CostPerMonth               Type = "CostPerMonth"
)

// The limit types by what they span, in the order in which they are shown.
var (
	RequestTypes = []Type{TokensPerRequest, CostPerRequest, ToolCallsPerRequest, RetriesPerTool, WallClockSecondsPerRequest}
	WindowTypes  = []Type{CostPerDay, TokensPerDay, CallsPerDay, CostPerMonth}
	Types        = slices.Concat(RequestTypes, []Type{StorageBytes}, WindowTypes)
)

var traits = map[Type]struct {
	unit Unit
	noun string
}{
	TokensPerRequest:           {Tokens, "token limit"},
	CostPerRequest:             {USD, "cost limit"},
	ToolCallsPerRequest:        {Calls, "limit on tool calls"},
	RetriesPerTool:             {Retries, "limit on retries of a tool"},
	WallClockSecondsPerRequest: {Seconds, "time limit"},
	StorageBytes:               {Bytes, "storage limit"},
	TokensPerDay:               {Tokens, "daily token limit"},
	CallsPerDay:                {Calls, "daily limit on model calls"},
	CostPerDay:                 {USD, "daily cost limit"},
	CostPerMonth:               {USD, "monthly cost limit"},
}

// ParseType finds a type by its name in any letter case.
func ParseType(name string) (Type, bool) {
	for _, t := range Types {
		if strings.EqualFold(name, string(t)) {
			return t, true
		}
	}
	return "", false
}

// Unit is what the limit counts.
func (t Type) Unit() Unit { return traits[t].unit }

// Windowed reports whether the limit spans a day or a month.
func (t Type) Windowed() bool { return slices.Contains(WindowTypes, t) }

// Setting is the limit's name in settings and request bodies, such as maxCostPerDayUsd.
func (t Type) Setting() string {
	if t.Unit() == USD {
		return "max" + string(t) + "Usd"
	}
	return "max" + string(t)
}

// Scope says whose limit it is.
type Scope string

// The scopes, narrowest first.
const (
	Request Scope = "request"
	Session Scope = "session"
	User    Scope = "user"
	Key     Scope = "key"
	Tenant  Scope = "tenant"
	Total   Scope = "total"
)

// Mode says what happens at a limit.
type Mode string

// A soft limit is reported and passed; a hard one is never passed.
const (
	Soft Mode = "soft_warn"
	Hard Mode = "hard_cap"
)

// Limits holds inner amounts (see Unit) by type. An absent type is unlimited, and 0 allows nothing.
type Limits map[Type]int64

// With returns a copy of l in which over's limits replace l's.
func (l Limits) With(over Limits) Limits {
	merged := make(Limits, len(l)+len(over))
	maps.Copy(merged, l)
	maps.Copy(merged, over)
	return merged
}
