//go:build linux

package bench_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

const (
	connections  = 32
	sessions     = 2000
	users        = 200
	historyTurns = 4
)

// workload is requests, ready for the wire, that are sent round and round.
type workload struct {
	requests [][]byte
	want     []byte // in every reply
	next     atomic.Int64
}

func request(path string, session, user int, body string) []byte {
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"X-Session-Id: s%d\r\nX-User-Id: u%d\r\nContent-Length: %d\r\n\r\n%s", path, apiKey, session, user, len(body), body)
}

func newWorkload(path, body, want string, sessions, users int) *workload {
	w := &workload{want: []byte(want)}
	for i := range sessions {
		w.requests = append(w.requests, request(path, i, i%users, body))
	}
	return w
}

func chatWorkload(message string, sessions, users int) *workload {
	return newWorkload("/api/chat", `{"message":"`+message+`"}`, `"mode":"direct"`, sessions, users)
}

// completionWorkload brings the same history with it that a chat turn reads from Redis.
func completionWorkload() *workload {
	req := completionRequest{Model: "small"}
	for i := range 2*historyTurns + 1 {
		req.Messages = append(req.Messages, message{Role: []string{"user", "assistant"}[i%2], Content: text})
	}
	body, _ := json.Marshal(req)
	return newWorkload("/v1/chat/completions", string(body), text, sessions, users)
}

// caller is one connection. It writes prepared bytes, since its cost would flatter every ratio.
type caller struct {
	net.Conn
	reader *bufio.Reader
	body   bytes.Buffer
}

func dial(b *testing.B, addr string) *caller {
	conn, err := net.Dial("tcp", addr)
	require.NoError(b, err)
	require.NoError(b, conn.SetDeadline(time.Now().Add(5*time.Minute)))
	return &caller{Conn: conn, reader: bufio.NewReader(conn)}
}

// send returns the reply's body, which the caller must read to its end.
func (c *caller) send(request []byte) (io.Reader, error) {
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // closed with the connection
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (c *caller) call(w *workload) error {
	body, err := c.send(w.requests[int(w.next.Add(1)-1)%len(w.requests)])
	if c.body.Reset(); err == nil {
		_, err = c.body.ReadFrom(body)
	}
	if err == nil && !bytes.Contains(c.body.Bytes(), w.want) {
		err = fmt.Errorf("unexpected reply: %.500s", c.body.Bytes())
	}
	return err
}

// run sends requests while more says so, and returns their latencies in microseconds.
func (w *workload) run(b *testing.B, addr string, connections int, more func() bool) []float64 {
	return slices.Concat(rig.Together(b, connections, func(int) (latencies []float64) {
		c := dial(b, addr)
		defer c.Close()
		for more() {
			began := time.Now()
			require.NoError(b, c.call(w))
			latencies = append(latencies, float64(time.Since(began))/float64(time.Microsecond))
		}
		return latencies
	})...)
}

func times(n int) func() bool {
	var sent atomic.Int64
	return func() bool { return sent.Add(1) <= int64(n) }
}

func during(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

// warm gives every session so many turns.
func (w *workload) warm(b *testing.B, s *server, turns int) *workload {
	w.run(b, s.addr, connections, times(turns*len(w.requests)))
	return w
}

// cost is what one request took in one round.
type cost struct {
	rate, cpu, redisCPU, allocs, allocBytes float64 // CPU in microseconds
}

func (l *lab) measure(s *server, w *workload, connections int, more func() bool) cost {
	allocs, allocBytes, cpu, redisCPU, began := s.metric(allocsMetric), s.metric(allocBytesMetric), s.cpu(), l.redisCPU(), time.Now()
	n := float64(len(w.run(l.b, s.addr, connections, more)))
	return cost{
		rate: n / time.Since(began).Seconds(), cpu: 1e6 * (s.cpu() - cpu) / n, redisCPU: 1e6 * (l.redisCPU() - redisCPU) / n,
		allocs: (s.metric(allocsMetric) - allocs) / n, allocBytes: (s.metric(allocBytesMetric) - allocBytes) / n,
	}
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

// medians runs the rounds, each of which records figures by unit, and reports each figure's median.
func medians(b *testing.B, round func(record func(unit string, value float64))) {
	figures := map[string][]float64{}
	for range *rounds {
		round(func(unit string, value float64) { figures[unit] = append(figures[unit], value) })
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		b.ReportMetric(quantile(values, 0.5), unit)
	}
}
