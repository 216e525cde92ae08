//go:build linux

package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/internal/child"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const (
	apiKey           = "made-up-benchmark-key"
	allocsMetric     = "go_memstats_mallocs_total"
	allocBytesMetric = "go_memstats_alloc_bytes_total"
)

// Logs and metrics are on, as they would be in production.
const settings = `
listen: 127.0.0.1:0
metricsListen: 127.0.0.1:0
drainTimeout: 1s
%s
providers:
  acme: {kind: openai, baseUrl: "%[2]s/v1", apiKey: made-up}
  stuck: {kind: openai, baseUrl: "%[2]s/hang/v1", apiKey: made-up}
models:
  small: {provider: acme, maxOutputTokens: 1024, price: {input: 0.15, output: 0.60}}
  stuck: {provider: stuck, maxOutputTokens: 1024, price: {input: 0.15, output: 0.60}}
agents:
  default: {model: small, historyTurns: 4}
budget:
  enforcementMode: hard_cap
  maxCostPerDayUsd: 100000
  perUser: {maxCostPerDayUsd: 1000}
tenants:
  shop: {keys: [` + apiKey + `]}
`

// lab is a Redis and a provider for replicas to use.
type lab struct {
	b           *testing.B
	redis       *redistest.Server
	providerURL string
	env         []string
}

func newLab(b *testing.B, o redistest.Options) *lab {
	o.Topology, o.Config = redistest.Standalone, []string{"appendonly no"}
	l := &lab{b: b, redis: redistest.Start(b, o)}
	l.redis.NeedReal(b)
	l.providerURL = "http://" + l.start("provider", os.Args[0]).addr
	return l
}

func (l *lab) proxy() *server { return l.start("proxy", os.Args[0], l.providerURL) }

func (l *lab) replica() *server {
	file := filepath.Join(l.b.TempDir(), "bursar.yaml")
	require.NoError(l.b, os.WriteFile(file, fmt.Appendf(nil, settings, l.redis.YAML(), l.providerURL), 0o600))
	var s *server
	if *profile == "" {
		s = l.start("", rig.Binary(l.b), "serve", "--config", file)
	} else {
		s = l.start("profiled", os.Args[0], *profile, "serve", "--config", file)
	}
	s.await(`"msg":"(ready)"`)
	s.readyAfter = time.Since(s.started)
	return s
}

// server is a process that listens.
type server struct {
	b          *testing.B
	process    *child.Process
	logFile    string
	addr       string
	started    time.Time
	readyAfter time.Duration
}

func (l *lab) start(role, program string, args ...string) *server {
	s := &server{b: l.b, logFile: filepath.Join(l.b.TempDir(), "log")}
	logs, err := os.Create(s.logFile)
	require.NoError(l.b, err)
	defer logs.Close()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{roleVariable + "=" + role}, l.env...), logs, logs
	s.started = time.Now()
	s.process, err = child.Start(cmd)
	require.NoError(l.b, err)
	l.b.Cleanup(func() {
		_ = s.process.Terminate()
		<-s.process.Exited()
	})
	s.addr = s.await(`"msg":"listening","addr":"([^"]+)"`)
	return s
}

// await returns the first group of a pattern in the start of the log.
func (s *server) await(pattern string) string {
	file, err := os.Open(s.logFile)
	require.NoError(s.b, err)
	defer file.Close()
	expression, head := regexp.MustCompile(pattern), make([]byte, 16<<10)
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(time.Millisecond) {
		n, _ := file.ReadAt(head, 0)
		if match := expression.FindSubmatch(head[:n]); match != nil {
			return string(match[1])
		}
		require.True(s.b, time.Now().Before(deadline), "no %s in:\n%s", pattern, head[:n])
	}
}

func (s *server) metric(name string) float64 {
	resp, err := http.Get("http://" + s.await(`"msg":"metrics listening","addr":"([^"]+)"`) + "/metrics")
	require.NoError(s.b, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	require.NoError(s.b, err)
	return numberAfter(s.b, string(page), "\n"+name+" ")
}

func (s *server) proc(file string) string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.process.PID(), file))
	require.NoError(s.b, err)
	return string(content)
}

// cpu is the seconds of CPU that the process has used.
func (s *server) cpu() float64 {
	const userTicks, ticksPerSecond = 13, 100
	fields := strings.Fields(s.proc("stat"))
	return (numberAfter(s.b, fields[userTicks], "") + numberAfter(s.b, fields[userTicks+1], "")) / ticksPerSecond
}

// mebibytes reads VmRSS, or its peak VmHWM.
func (s *server) mebibytes(field string) float64 {
	return numberAfter(s.b, s.proc("status"), field+":") / 1024
}

func (l *lab) redisCPU() float64 {
	info := l.redis.Client().Info(l.b.Context(), "cpu").Val()
	return numberAfter(l.b, info, "used_cpu_sys:") + numberAfter(l.b, info, "used_cpu_user:")
}

func numberAfter(b *testing.B, text, label string) float64 {
	_, rest, found := strings.Cut(text, label)
	require.True(b, found, "no %q", label)
	n, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(b, err)
	return n
}
