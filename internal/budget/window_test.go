package budget

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

func zone(t *testing.T, name string) *time.Location {
	loc, err := time.LoadLocation(name)
	require.NoError(t, err)
	return loc
}

func TestADayRunsFromItsFirstInstantToThatOfTheNext(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		what, zone, now, day, start string
		hours                       float64
	}{
		{"midnight itself", "UTC", "2026-03-01T00:00:00Z", "2026-03-01", "2026-03-01T00:00:00Z", 24},
		{"an odd offset", "Asia/Kathmandu", "2026-03-01T18:15:00Z", "2026-03-02", "2026-03-01T18:15:00Z", 24},
		{"spring", "Europe/Berlin", "2024-03-31T12:00:00Z", "2024-03-31", "2024-03-30T23:00:00Z", 23},
		{"autumn", "Europe/Berlin", "2024-10-27T12:00:00Z", "2024-10-27", "2024-10-26T22:00:00Z", 25},
		{"midnight skipped in the west", "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04", "2018-11-04T03:00:00Z", 23},
		{"midnight skipped in the east", "Asia/Beirut", "2024-03-31T12:00:00Z", "2024-03-31", "2024-03-30T22:00:00Z", 23},
		{"midnight repeated in the west", "America/Havana", "2023-11-05T05:30:00Z", "2023-11-05", "2023-11-05T04:00:00Z", 25},
		{"midnight repeated in the east", "Asia/Amman", "2021-10-28T22:30:00Z", "2021-10-29", "2021-10-28T21:00:00Z", 25},
		{"back over midnight", "America/St_Johns", "2010-11-07T03:00:00Z", "2010-11-07", "2010-11-07T02:30:00Z", 25},
		{"before a skipped day", "Pacific/Apia", "2011-12-30T09:59:59Z", "2011-12-29", "2011-12-29T10:00:00Z", 24},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		require.NoError(t, err)
		w := WindowAt(now, zone(t, c.zone))
		require.Equal(t, []string{c.day, c.start}, []string{w.Day, w.Start.Format(time.RFC3339)}, c.what)
		require.Equal(t, c.hours, w.End.Sub(w.Start).Hours(), c.what)
	}
}

func TestWindowsTileTimeAroundEveryChangeOfTheClocks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"America/Sao_Paulo", "America/Havana", "America/Santiago", "America/Asuncion", "America/St_Johns", "America/Nuuk", "Atlantic/Azores",
		"Africa/Cairo", "Asia/Beirut", "Asia/Amman", "Asia/Gaza", "Asia/Tehran", "Australia/Lord_Howe", "Pacific/Apia", "Antarctica/Casey",
	} {
		loc := zone(t, name)
		_, change := time.Date(2005, 1, 1, 0, 0, 0, 0, loc).ZoneBounds()
		for ; !change.IsZero() && change.Year() < 2030; _, change = change.Add(25 * time.Hour).ZoneBounds() {
			last := WindowAt(change.Add(-30*time.Hour), loc)
			for now := change.Add(-30 * time.Hour); now.Before(change.Add(30 * time.Hour)); now = now.Add(15 * time.Minute) {
				w := WindowAt(now, loc)
				holdsNow := !now.Before(w.Start) && now.Before(w.End)
				follows := w == last || w.Start.Equal(last.End) && w.Day > last.Day && (w.Month() != last.Month()) == w.Start.Equal(last.MonthEnd)
				if !holdsNow || !follows {
					t.Fatalf("%s at %s: %+v after %+v", name, now, w, last)
				}
				last = w
			}
		}
	}
}

func TestLimitsResetWithTheirOwnWindow(t *testing.T) {
	t.Parallel()
	w := WindowAt(time.Date(2028, 2, 28, 12, 0, 0, 0, time.UTC), zone(t, "Asia/Tokyo"))
	require.Equal(t, time.Date(2028, 2, 28, 15, 0, 0, 0, time.UTC), w.ResetsAt(CallsPerDay))
	require.Equal(t, time.Date(2028, 2, 29, 15, 0, 0, 0, time.UTC), w.ResetsAt(CostPerMonth))
	require.Zero(t, w.ResetsAt(TokensPerRequest))
	require.Equal(t, []string{"2028-02-28", "2028-02-29", "2028-03-01"}, Window{Day: "2028-03-01"}.LastDays(3))
}
