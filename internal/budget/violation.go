package budget

import (
	"fmt"
	"slices"
	"time"
)

// Effect is what a limit did to a turn.
type Effect string

// The effects. Passed is the only one of a soft limit.
const (
	Passed    Effect = "passed"
	Refused   Effect = "refused"
	Shortened Effect = "shortened" // the answer was cut at a lowered output limit
	FellBack  Effect = "fell_back" // a cheaper model answered
)

// Violation is a limit that was reached. Its JSON form is part of the storage format.
type Violation struct {
	Type     Type      `json:"type"`
	Scope    Scope     `json:"scope"`
	Limit    int64     `json:"limit"`
	Actual   int64     `json:"actual"`
	Needed   int64     `json:"needed,omitempty"` // the room that the refused work would have taken
	Mode     Mode      `json:"mode"`
	Effect   Effect    `json:"effect"`
	ResetsAt time.Time `json:"resetsAt,omitzero"`
	// Oversized says that the limit is not used up: a smaller request would fit.
	Oversized bool `json:"oversized,omitempty"`
}

// Violation describes the counter as it stands.
func (c Counter) Violation(effect Effect, needed int64) Violation {
	return Violation{Type: c.Type, Scope: c.Scope, Limit: c.Limit, Actual: c.Current, Needed: needed, Mode: c.Mode, Effect: effect, ResetsAt: c.ResetsAt}
}

// Passed reports whether the use is above the limit.
func (c Counter) Passed() bool { return c.Limited() && c.Current > c.Limit }

// ForWantOfPrice reports whether a cap on cost refused a model because its price is unknown.
func (v Violation) ForWantOfPrice() bool { return v.Needed > MaxAmount }

// Summary says which limit, whose, and when it resets. It has no amounts, so anyone may read it.
func (v Violation) Summary() string { return v.sentence("") }

// Detail is the summary with the amounts.
func (v Violation) Detail() string {
	unit := v.Type.Unit()
	amounts := fmt.Sprintf(": %s of %s used", unit.Format(v.Actual), unit.Format(v.Limit))
	switch {
	case v.ForWantOfPrice():
		amounts += ", and the model has no known price"
	case v.Needed > 0:
		amounts += fmt.Sprintf(", and going on needs room for %s", unit.Format(v.Needed))
	}
	return v.sentence(amounts)
}

func (v Violation) sentence(amounts string) string {
	whose := fmt.Sprintf("This %s's", v.Scope)
	if v.Scope == Total {
		whose = "The service's overall"
	}
	verb := "has been reached"
	if v.Effect == Passed {
		verb = "has been passed"
	} else if v.Oversized {
		verb = "has too little left for a request of this size"
	}
	text := fmt.Sprintf("%s %s (%s) %s%s.", whose, traits[v.Type].noun, v.Type, verb, amounts)
	switch v.Effect {
	case Shortened:
		text += " The answer was cut short."
	case FellBack:
		text += " A cheaper model answered instead."
	case Passed, Refused:
	}
	switch {
	case !v.ResetsAt.IsZero():
		return text + " It resets at " + v.ResetsAt.UTC().Format(time.RFC3339) + "."
	case v.Type == StorageBytes:
		return text + " Clear what is stored, or start a new session."
	default:
		return text + " It resets with the next request."
	}
}

// Violations keeps the latest violation of each limit.
type Violations []Violation

// With returns the list with v in it, and whether its limit is new to the list.
func (list Violations) With(v Violation) (Violations, bool) {
	i := slices.IndexFunc(list, func(old Violation) bool { return old.Type == v.Type && old.Scope == v.Scope })
	if i < 0 {
		return append(list, v), true
	}
	list[i] = v
	return list, false
}
