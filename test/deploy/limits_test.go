package deploy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestValuesThatLoseTheCapAreRefusedUnlessThatIsWaived(t *testing.T) {
	t.Parallel()
	for _, budget := range []string{
		"\n    maxCostPerDayUsd:",
		"\n    # maxCostPerDayUsd: 100",
		"\n    enforcementMode:",
		"{enforcementMode: soft_warn}",
		"{modes: {cost_per_day: soft_warn}}",
		"{enabled: false}",
		"{maxCostPerDayUsd: null, perUser: {maxCostPerDayUsd: 1}}",
	} {
		t.Run(budget, func(t *testing.T) {
			t.Parallel()
			values := "settings:\n  budget: " + budget + "\n"
			_, err := tryRender(t, "r", values)
			require.ErrorContains(t, err, "settings.budget has no hard cost cap")
			lines := render(t, values+"allowUncappedSpend: true").settings().LimitLines()
			require.Contains(t, lines[len(lines)-1], "without limit", "Bursar finds a cap where the chart found none")
		})
	}
}

func TestAnyHardCostCapWillDo(t *testing.T) {
	t.Parallel()
	for _, values := range []string{
		readFile(t, "testdata/fake-model.yaml"),
		"settings: {budget: {maxCostPerDayUsd: 0}}",
		"settings: {budget: {maxCostPerDayUsd: '${CAP}'}}",
		"settings: {budget: {maxCostPerDayUsd: null, max_cost_per_month_usd: 5}}",
		"settings: {budget: {maxCostPerDayUsd: null, total: {maxCostPerDayUsd: 5}}}",
		"settings: {budget: {enforcementMode: soft_warn, modes: {CostPerDay: HardCap}}}",
		"settings: {budget: null}\nenv: [{name: BURSAR_DAILY_CAP, value: '5'}]",
	} {
		lines := render(t, values).settings("CAP=5", "FAKE_KEY=made-up").LimitLines()
		require.Contains(t, lines[len(lines)-1], "at most", values)
	}
}

func TestTurnsInFlightAreBoundedToFitTheMemoryLimit(t *testing.T) {
	t.Parallel()
	require.EqualValues(t, 3000, render(t, "").settings().HTTP.MaxTurnsInFlight)
	_, err := tryRender(t, "r", "settings:\n  http:\n")
	require.ErrorContains(t, err, "settings.http.maxTurnsInFlight is missing")
}

func TestATenantsOnlyKeyNeedsNoList(t *testing.T) {
	t.Parallel()
	cfg := render(t, `settings: {tenants: {shop: {keys: "${SHOP_KEY}"}}}`).settings("SHOP_KEY=made-up-shop-key")
	require.Len(t, cfg.Auth.Keys, 2)
	_, err := tryRender(t, "r", "settings: {tenants: {shop: {keys: hunter}}}")
	require.ErrorContains(t, err, "settings.tenants.shop.keys[0] would put a secret in a ConfigMap")
}
