package telemetry_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const metricsOn = "metricsListen: 127.0.0.1:0\n"

// scrape is the value of each series, by its name and labels as /metrics writes them.
type scrape map[string]float64

func scraped(t *testing.T, replica *rig.Replica) scrape {
	t.Helper()
	s := scrape{}
	for line := range strings.Lines(replica.Metrics()) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at+1:]), 64)
			require.NoError(t, err, line)
			s[line[:at]] = value
		}
	}
	return s
}

// sum adds the series of a metric that have all the labels, each written as name="value".
func (s scrape) sum(metric string, labels ...string) (total float64) {
series:
	for series, value := range s {
		name, has, _ := strings.Cut(series, "{")
		for _, label := range labels {
			if !strings.Contains(has, label) {
				continue series
			}
		}
		if name == metric {
			total += value
		}
	}
	return total
}

// await scrapes until a sum has reached a value, and returns that sum.
func await(t *testing.T, replica *rig.Replica, least float64, metric string, labels ...string) (sum float64) {
	t.Helper()
	rig.Eventually(t, metric+" has risen", func() bool {
		sum = scraped(t, replica).sum(metric, labels...)
		return sum >= least
	})
	return sum
}
