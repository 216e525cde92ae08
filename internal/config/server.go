package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/budget"
)

const embeddedMaxSessions = 1024

func (r *reader) readServer(top *section) {
	c := r.cfg
	c.Listen = top.get("listen").overridden("BURSAR_LISTEN", "--listen", r.flags.Listen).address("127.0.0.1:8080")
	c.MetricsListen = top.get("metricsListen").orVariable("BURSAR_METRICS_LISTEN").address("")
	c.DrainTimeout = top.get("drainTimeout").duration(time.Minute, 0)
	c.HTTP = readHTTP(top.get("http").section())
	c.Log = readLog(top.get("log").section())
	c.Tracing = readTracing(top.get("tracing").section())
	c.Alerts = readAlerts(top.get("alerts").section())
}

func readHTTP(s *section) HTTP {
	word := func(v value) string { return v.wordOr("") }
	return HTTP{
		MaxBodyBytes:     s.get("maxBodyBytes").bytes(4 << 20),
		MaxTurnsInFlight: s.get("maxTurnsInFlight").count(20_000, 1),
		ReadTimeout:      s.get("readTimeout").timeout(30 * time.Second),
		KeepAlive:        s.get("keepAlive").timeout(10 * time.Second),
		CORSOrigins:      listOf(s.get("corsOrigins"), readOrigin),
		AllowedHosts:     listOf(s.get("allowedHosts"), word),
		AllowFields:      listOf(s.get("allowFields"), word),
	}
}

// readOrigin returns an origin as a browser sends it.
func readOrigin(v value) string {
	text, ok := v.word()
	if !ok || text == "*" {
		return text
	}
	text = strings.ToLower(strings.TrimSuffix(text, "/"))
	if u, err := url.Parse(text); err != nil || u.Host == "" || text != u.Scheme+"://"+u.Host {
		v.reject("is not an origin; write a scheme and a host with no path, such as https://app.example.com")
	}
	return text
}

func readLog(s *section) Log {
	return Log{
		Level:    s.get("level").orVariable("BURSAR_LOG_LEVEL").oneOf("info", "debug", "info", "warn", "error"),
		Format:   s.get("format").orVariable("BURSAR_LOG_FORMAT").oneOf("auto", "auto", "json", "console"),
		Messages: s.get("messages").boolean(false),
	}
}

func readTracing(s *section) Tracing {
	t := Tracing{Endpoint: s.get("endpoint").httpURL(), Headers: s.get("headers").headers(), SampleRatio: 1}
	ratio := s.get("sampleRatio")
	if text, ok := ratio.word(); ok {
		var err error
		if t.SampleRatio, err = strconv.ParseFloat(text, 64); err != nil || !(t.SampleRatio >= 0 && t.SampleRatio <= 1) {
			ratio.reject("is not a ratio; write a number from 0 to 1, such as 0.1")
		}
	}
	return t
}

func readAlerts(s *section) Alerts {
	a := Alerts{URL: s.get("url").httpURL(), Secret: s.get("secret").secret()}
	a.Thresholds = listOf(s.get("thresholds"), func(v value) int {
		if v.is(scalarNode) {
			v.node.text = strings.TrimSuffix(v.node.text, "%")
		}
		return int(v.within(budget.Calls, 0, 1, 1000))
	})
	if a.Thresholds == nil {
		a.Thresholds = []int{50, 80, 100}
	}
	slices.Sort(a.Thresholds)
	a.Thresholds = slices.Compact(a.Thresholds)
	return a
}

func (r *reader) readSessions(s *section) {
	maxSessions := 0
	if r.cfg.Redis.Embedded() {
		maxSessions = embeddedMaxSessions
	}
	r.cfg.Sessions = Sessions{
		TTL:         s.get("ttl").timeout(720 * time.Hour),
		MaxSessions: s.get("maxSessions").count(maxSessions, 1),
		Lease:       s.get("lease").timeout(10 * time.Second),
		OnBusy:      s.get("onBusy").oneOf("queue", "queue", "reject", "interrupt"),
		MaxQueue:    s.get("maxQueue").count(1000, 1),
	}
}

// CheckListen refuses to serve other machines without keys, unless the settings ask for that.
func (c *Config) CheckListen() error {
	if len(c.Auth.Keys) > 0 || c.Auth.Disabled {
		return nil
	}
	host, _, _ := net.SplitHostPort(c.Listen)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost") {
		return nil
	}
	return fmt.Errorf("%s is not a loopback address and no keys are configured, so anyone who reaches it could spend: "+
		"set auth.adminKey (BURSAR_ADMIN_KEY) or a tenant's keys, listen on 127.0.0.1, or set auth.disabled: true", c.Listen)
}
