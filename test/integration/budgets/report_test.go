package budgets_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

func records(t *testing.T, c rig.Client, query string) [][]string {
	response := c.Get("/api/budget?format=csv&" + query).Expect(http.StatusOK)
	require.Equal(t, "text/csv; charset=utf-8", response.Header.Get("Content-Type"))
	all, err := csv.NewReader(strings.NewReader(response.Body)).ReadAll()
	require.NoError(t, err)
	return all
}

func TestTheReportAddsUpToTheBillHoweverItIsGrouped(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Key: asWeb.Key, Settings: tenants + `
models: {small: {price: {input: 1000, output: 1000}}, "llama:8b": {provider: acme, price: {input: 0, output: 0}}}
agents: {default: {historyTurns: 0}, local: {model: "llama:8b"}}`})
	served(t, r.User("ann"), 2)
	served(t, r.Key("made-up-app-key"), 1)
	r.User("b:ob").Send(api.ChatRequest{Message: "hi", Agent: "local"}).Chat()
	bill := r.Provider.Bill()
	served(t, r.Key("made-up-blog-key"), 1)

	for by, want := range map[string][]string{
		"": nil, "model": {"small=3", "llama:8b=1"}, "Agent": {"default=3", "local=1"}, "user": {"ann=2", "=1", "b:ob=1"}, "key": {"web=3", "app=1"},
	} {
		report := rig.Get[api.Report](r.Client, "/api/budget?groupBy="+by)
		require.Equal(t, []int64{bill.NanoUSD, bill.InputTokens, bill.OutputTokens, bill.Calls},
			[]int64{rig.NanoUSD(t, report.Totals.CostUSD), report.Totals.InputTokens, report.Totals.OutputTokens, report.Totals.Calls})
		var got []string
		for _, group := range report.Groups {
			got = append(got, fmt.Sprintf("%s=%d", group.Name, group.Calls))
		}
		require.Equal(t, want, got)
		require.Len(t, report.Days, 30)
		require.Equal(t, api.ReportDay{Date: report.Days[29].Date, Spend: report.Totals, Groups: report.Groups}, report.Days[29])
	}
	require.EqualValues(t, 1, rig.Get[api.Report](r.Key("made-up-admin-key"), "/api/budget?tenant=blog").Totals.Calls)
	r.Get("/api/budget?tenant=blog").Expect(http.StatusForbidden)
	r.Key("made-up-kiosk-key").Get("/api/budget").Expect(http.StatusForbidden)
}

func TestADayStaysInTheReportFor400DaysOfTheBudgetsZone(t *testing.T) {
	t.Parallel()
	evening := date(1, 30, 20) // the next morning in Tokyo
	r := start(t, setup{Options: stoppedClock(t, evening), budget: "timeZone: Asia/Tokyo"})
	served(t, r.Client, 1)
	require.Equal(t, [][]string{
		{"date", "costUsd", "inputTokens", "outputTokens", "calls"},
		{date(1, 30, 0).Format(time.DateOnly), "0", "0", "0", "0"},
		{date(1, 31, 0).Format(time.DateOnly), "0.2", "100", "100", "1"},
	}, records(t, r.Client, "days=2"))

	r.Redis.Miniredis().SetTime(evening.AddDate(0, 0, 399))
	report := rig.Get[api.Report](r.Client, "/api/budget?days=400")
	require.Equal(t, []string{"Asia/Tokyo", "0.2"}, []string{report.TimeZone, string(report.Days[0].CostUSD)})
}

func TestACellOfTheCSVNeverBecomesAFormula(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	cells := map[string]string{
		"=1+1": "'=1+1", "+49 30": "'+49 30", "-2": "'-2", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1", "a;=1": "a;'=1", `a; "=1`: `a;' "=1`,
		`Ann, "the" first`: `Ann, "the" first`, "ann-marie@example.com": "ann-marie@example.com",
	}
	var want, got []string
	for user, cell := range cells {
		served(t, r.User(user), 1)
		want = append(want, cell)
	}
	all := records(t, r.Client, "groupBy=user")
	require.Equal(t, "user", all[0][1])
	for _, record := range all[1:] {
		got = append(got, record[1])
	}
	require.ElementsMatch(t, want, got)
}

func TestABadReportQueryIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := start(t, setup{})
	for query, want := range map[string]string{"days=0": "days", "days=401": "400", "days=week": "days", "groupBy=team": "model agent user key", "format=xlsx": "json csv"} {
		require.Contains(t, r.Get("/api/budget?"+query).Failure(http.StatusBadRequest).Message, want)
	}
}
