package httpapi

import (
	"cmp"
	"context"
	"encoding/csv"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

const defaultReportDays = 30

// Reports reads the daily totals.
type Reports interface {
	Report(ctx context.Context, account budget.Account, days int, by budget.Dimension) ([]string, []budget.Spend, error)
}

func (s *server) reportRoutes(e *echo.Echo, app echo.MiddlewareFunc) {
	e.GET("/api/budget", s.report, app)
}

func (s *server) report(c echo.Context) error {
	days, err := edge.QueryInt(c, "days", defaultReportDays, 1, budget.ReportDays)
	if err != nil {
		return err
	}
	by, err := queryChoice(c, "groupBy", budget.ByModel, budget.ByAgent, budget.ByUser, budget.ByKey)
	if err != nil {
		return err
	}
	format, err := queryChoice(c, "format", "json", "csv")
	if err != nil {
		return err
	}
	caller := edge.CallerOf(c)
	if caller.Key.User != "" {
		return fault.New(api.CodeForbidden, "the report covers the whole tenant, and this key is bound to one user")
	}
	policy := s.Config.Budget.For(caller.Tenant)
	dates, rows, err := s.Reports.Report(c.Request().Context(), budget.Account{Tenant: caller.Tenant, Policy: policy}, int(days), by)
	if err != nil {
		return err
	}
	report := newReport(dates, rows, by)
	report.TimeZone = policy.Zone.String()
	if format == "csv" {
		return writeReportCSV(c, report)
	}
	return edge.JSON(c, http.StatusOK, report)
}

// queryChoice returns the choice that a query parameter names in any letter case, or "" if it is absent.
func queryChoice[T ~string](c echo.Context, name string, choices ...T) (T, error) {
	value := T(strings.ToLower(strings.TrimSpace(c.QueryParam(name))))
	if value != "" && !slices.Contains(choices, value) {
		return "", fault.Invalid("%s is %.40q; it must be one of %v", name, c.QueryParam(name), choices)
	}
	return value, nil
}

func newReport(dates []string, rows []budget.Spend, by budget.Dimension) api.Report {
	var whole tally
	daily := make(map[string]tally, len(dates))
	for _, row := range rows {
		whole, daily[row.Day] = whole.with(row, by), daily[row.Day].with(row, by)
	}
	report := api.Report{GroupBy: string(by), Totals: wireSpend(whole.total), Groups: whole.dearestFirst()}
	for _, date := range dates {
		report.Days = append(report.Days, api.ReportDay{Date: date, Spend: wireSpend(daily[date].total), Groups: daily[date].dearestFirst()})
	}
	return report
}

// tally adds up rows, in all and by name.
type tally struct {
	total  budget.Charge
	groups map[string]budget.Charge
}

func (t tally) with(row budget.Spend, by budget.Dimension) tally {
	t.total = t.total.Plus(row.Charge)
	if by != "" {
		if t.groups == nil {
			t.groups = map[string]budget.Charge{}
		}
		t.groups[row.Name] = t.groups[row.Name].Plus(row.Charge)
	}
	return t
}

func (t tally) dearestFirst() []api.Group {
	var groups []api.Group
	for name, charge := range t.groups {
		groups = append(groups, api.Group{Name: name, Spend: wireSpend(charge)})
	}
	slices.SortFunc(groups, func(a, b api.Group) int {
		return cmp.Or(cmp.Compare(t.groups[b.Name].Cost, t.groups[a.Name].Cost), cmp.Compare(a.Name, b.Name))
	})
	return groups
}

func wireSpend(c budget.Charge) api.Spend {
	return api.Spend{CostUSD: edge.Number(budget.USD, int64(c.Cost)), InputTokens: c.InputTokens, OutputTokens: c.OutputTokens, Calls: c.Calls}
}

// writeReportCSV writes a row for each day or, in a grouped report, for each name that spent on a day.
func writeReportCSV(c echo.Context, report api.Report) error {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	header.Set(echo.HeaderContentDisposition, `attachment; filename="budget-`+report.Days[len(report.Days)-1].Date+`.csv"`)
	columns := []string{"date", "costUsd", "inputTokens", "outputTokens", "calls"}
	if report.GroupBy != "" {
		columns = slices.Insert(columns, 1, report.GroupBy)
	}
	records := [][]string{columns}
	for _, day := range report.Days {
		if report.GroupBy == "" {
			records = append(records, spendRecord(day.Spend, day.Date))
		}
		for _, group := range day.Groups {
			records = append(records, spendRecord(group.Spend, day.Date, inertCell(group.Name)))
		}
	}
	return csv.NewWriter(c.Response()).WriteAll(records)
}

func spendRecord(s api.Spend, labels ...string) []string {
	return append(labels, string(s.CostUSD), strconv.FormatInt(s.InputTokens, 10), strconv.FormatInt(s.OutputTokens, 10), strconv.FormatInt(s.Calls, 10))
}

// formulaStart also looks after a semicolon, where a spreadsheet in much of Europe starts a new cell.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s\p{Z}\p{Cf}"]*[-=+@－＝＋＠])`)

// inertCell puts an apostrophe before whatever a spreadsheet would run as a formula.
func inertCell(text string) string { return formulaStart.ReplaceAllString(text, "$1'$2") }
