//go:build linux

package bench_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// The streams stay open together for three terms of the lease, each with a word every two seconds.
// The provider speaks HTTP/2 over TLS, as hosted ones do.
func BenchmarkOpenStreams(b *testing.B) {
	const streams, together = 10_000, 30 * time.Second
	finish := make(chan struct{})
	provider := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { trickle(w, r, finish) }))
	provider.EnableHTTP2 = true
	provider.StartTLS()
	b.Cleanup(provider.Close)
	authority := filepath.Join(b.TempDir(), "authority.pem")
	require.NoError(b, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: provider.Certificate().Raw}), 0o600))

	l := newLab(b, redistest.Options{})
	l.providerURL, l.env = provider.URL, []string{"SSL_CERT_FILE=" + authority}
	replica := l.replica()

	lapsed := make(chan map[int]bool, 1)
	go func() { lapsed <- l.watchLeases(streams, finish) }()
	var opened atomic.Int64
	opening := make(chan struct{}, connections)
	finished := rig.Together(b, streams, func(i int) bool {
		opening <- struct{}{}
		c := dial(b, replica.addr)
		defer c.Close()
		body, err := c.send(request("/api/chat", i, i%users, `{"stream":true,"message":"`+text+`"}`))
		<-opening
		if opened.Add(1) == streams {
			time.AfterFunc(together, func() { close(finish) })
		}
		require.NoError(b, err)
		events, err := io.ReadAll(body)
		return err == nil && bytes.Contains(events, []byte(`"mode":"direct"`))
	})
	var unfinished float64
	for _, ok := range finished {
		if !ok {
			unfinished++
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(replica.mebibytes("VmHWM"), "peak-MiB")
	b.ReportMetric(unfinished, "failed-streams")
	leases := <-lapsed
	require.Len(b, leases, streams, "some leases were never seen")
	maps.DeleteFunc(leases, func(_ int, lapsed bool) bool { return !lapsed })
	b.ReportMetric(float64(len(leases)), "lapsed-leases")
}

// watchLeases looks at every lease once a second, and says which lapsed. One that lapsed would go unnoticed by its
// own turn, since no other replica is there to take it.
func (l *lab) watchLeases(sessions int, until <-chan struct{}) map[int]bool {
	lapsed, ctx := map[int]bool{}, l.b.Context()
	for {
		select {
		case <-until:
			return lapsed
		case <-time.After(time.Second):
		}
		asked, pipe := time.Now().UnixMilli(), l.redis.Client().Pipeline()
		leases := make([]*redis.StringCmd, sessions)
		for i := range leases {
			leases[i] = pipe.HGet(ctx, fmt.Sprintf("%s{shop:s%d}:meta", l.redis.Config().Prefix, i), "leaseUntil")
		}
		_, _ = pipe.Exec(ctx) // a session that has not begun has no lease
		for i, lease := range leases {
			if end, err := lease.Int64(); err == nil {
				lapsed[i] = lapsed[i] || end < asked
			}
		}
	}
}

func trickle(w http.ResponseWriter, r *http.Request, finish <-chan struct{}) {
	w.Header().Set("Content-Type", "text/event-stream")
	pace := time.NewTicker(2 * time.Second)
	defer pace.Stop()
	for r.Context().Err() == nil {
		_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{"content":"word "}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-pace.C
		select {
		case <-finish:
			_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],`+
				`"usage":{"prompt_tokens":60,"completion_tokens":30}}`+"\n\ndata: [DONE]\n\n")
			return
		default:
		}
	}
}
