package budget

import "time"

// Window is a day of the budget's time zone, and the month that it is in.
type Window struct {
	Day      string    `json:"day"` // 2006-01-02
	Start    time.Time `json:"-"`
	End      time.Time `json:"end"`
	MonthEnd time.Time `json:"monthEnd"`
}

// WindowAt returns the window that holds now.
func WindowAt(now time.Time, zone *time.Location) Window {
	local := now.In(zone)
	year, month, day := local.Date()
	w := Window{
		Day:      local.Format(time.DateOnly),
		Start:    dayStart(year, month, day, zone),
		End:      dayStart(year, month, day+1, zone),
		MonthEnd: dayStart(year, month+1, 1, zone),
	}
	if !now.Before(w.End) { // the clocks went back over midnight, and a day that has ended stays ended
		return WindowAt(w.End, zone)
	}
	return w
}

// dayStart is a date's first instant, also where daylight saving skips or repeats midnight.
func dayStart(year int, month time.Month, day int, zone *time.Location) time.Time {
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	// time.Date does not say which of two midnights it picks, so try each offset in turn.
	for from := midnight.Add(-24 * time.Hour).In(zone); ; {
		_, offset := from.Zone()
		_, until := from.ZoneBounds()
		start := midnight.Add(-time.Duration(offset) * time.Second)
		switch {
		case start.Before(from): // the clocks jumped over it
			return from.UTC()
		case start.Before(until) || !until.After(from):
			return start
		}
		from = until
	}
}

// Month names the window's month: 2006-01.
func (w Window) Month() string { return w.Day[:len("2006-01")] }

// ResetsAt is when a limit of this type starts again from zero; the zero time if it has no window.
func (w Window) ResetsAt(t Type) time.Time {
	switch {
	case t == CostPerMonth:
		return w.MonthEnd
	case t.Windowed():
		return w.End
	default:
		return time.Time{}
	}
}

// LastDays lists n dates, oldest first, ending with the window's.
func (w Window) LastDays(n int) []string {
	today, _ := time.Parse(time.DateOnly, w.Day)
	days := make([]string, n)
	for i := range days {
		days[i] = today.AddDate(0, 0, i-n+1).Format(time.DateOnly)
	}
	return days
}
