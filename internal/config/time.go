package config

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a container often has no zone database
)

var (
	bareNumber  = regexp.MustCompile(`^[\d.]+$`)
	leadingDays = regexp.MustCompile(`^([\d.]+)d(.*)$`)
)

// ParseDuration reads Go's durations, and days of 24 hours as in 7d or 1d12h. Its error reads on
// from the quoted text.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "0":
		return 0, nil
	case bareNumber.MatchString(text):
		return 0, errors.New("has no unit; write for example " + text + "s, " + text + "m, " + text + "h or " + text + "d")
	case strings.Contains(text, "-"):
		return 0, errors.New("is negative; write a length of time such as 30s")
	}
	days, rest := "0", text
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		days, rest = m[1], "0s"+m[2]
	}
	daysAsHours, dayErr := time.ParseDuration(days + "h")
	d, err := time.ParseDuration(rest)
	if dayErr != nil || err != nil || daysAsHours > (math.MaxInt64-d)/24 {
		return 0, errors.New("is not a duration of up to 290 years; write a number and a unit, such as 500ms, 30s, 5m, 12h or 7d")
	}
	return 24*daysAsHours + d, nil
}

func (v value) duration(fallback, least time.Duration) time.Duration {
	text, ok := v.word()
	if !ok {
		return fallback
	}
	d, err := ParseDuration(text)
	if err != nil {
		v.reject("%v", err)
	} else if d < least {
		v.reject("is too short; write %s or more, or remove it for the default", least)
	}
	return d
}

func (v value) timeout(fallback time.Duration) time.Duration {
	return v.duration(fallback, time.Millisecond)
}

// instant reads a time with its zone, or a date, which stands for its start in UTC.
func (v value) instant() time.Time {
	text, ok := v.word()
	if !ok {
		return time.Time{}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t.UTC()
		}
	}
	v.reject("is not a date or a time with a zone; write 2030-01-31 or 2030-01-31T12:00:00Z")
	return time.Time{}
}

func (v value) zone(fallback *time.Location) *time.Location {
	text, ok := v.word()
	if !ok {
		return fallback
	}
	if strings.EqualFold(text, "UTC") {
		return time.UTC
	}
	zone, err := time.LoadLocation(text)
	// Local could differ between replicas, which must agree on when a day ends.
	if err != nil || zone == time.Local {
		v.reject("is not a time zone; write UTC or an IANA name such as Europe/Berlin")
		return fallback
	}
	return zone
}
