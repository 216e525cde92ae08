package telemetry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// The replicas take turns, so that whatever else the machine does slows them all alike.
func BenchmarkWhatTelemetryAddsToATurn(b *testing.B) {
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	b.Cleanup(sink.Close)
	var rigs []*rig.Rig
	for _, settings := range []string{"", metricsOn, metricsOn + `tracing: {endpoint: "` + sink.URL + `"}`} {
		rigs = append(rigs, rig.New(b, rig.Options{Settings: settings, Provider: fakeprovider.Options{NoRecord: true}}))
	}
	var took [3]time.Duration
	for b.Loop() {
		for i, r := range rigs {
			began := time.Now()
			r.Chat("hello")
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "metrics/off")
	b.ReportMetric(float64(took[2])/float64(took[0]), "both/off")
}
