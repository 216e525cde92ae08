package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestServerSettingsReachTheirFields(t *testing.T) {
	t.Parallel()
	c := load(t, `
drainTimeout: 5s
http: {maxBodyBytes: 1, maxTurnsInFlight: 2, readTimeout: 3s, keepAlive: 4s, corsOrigins: ["https://App.example/"], allowedHosts: h, allowFields: [f]}
log: {level: warn, format: console, messages: yes}
tracing: {endpoint: "http://127.0.0.1:4318", headers: {A: b}, sampleRatio: 0}
alerts: {thresholds: [90%, 25, 25], url: "http://127.0.0.1:1", secret: s}
sessions: {ttl: 7d, maxSessions: 5, lease: 2s, onBusy: Reject, maxQueue: 6}`)
	require.Equal(t, 5*time.Second, c.DrainTimeout)
	require.Equal(t, HTTP{
		MaxBodyBytes: 1, MaxTurnsInFlight: 2, ReadTimeout: 3 * time.Second, KeepAlive: 4 * time.Second,
		CORSOrigins: []string{"https://app.example"}, AllowedHosts: []string{"h"}, AllowFields: []string{"f"},
	}, c.HTTP)
	require.Equal(t, Log{Level: "warn", Format: "console", Messages: true}, c.Log)
	require.Equal(t, Tracing{Endpoint: "http://127.0.0.1:4318", Headers: map[string]string{"A": "b"}}, c.Tracing)
	require.Equal(t, Alerts{Thresholds: []int{25, 90}, URL: "http://127.0.0.1:1", Secret: "s"}, c.Alerts)
	require.Equal(t, Sessions{TTL: 168 * time.Hour, MaxSessions: 5, Lease: 2 * time.Second, OnBusy: "reject", MaxQueue: 6}, c.Sessions)
}

func TestARealRedisIsDescribedInFullAndLiftsTheSessionLimit(t *testing.T) {
	t.Parallel()
	c := load(t, `
redis:
  sentinel: {master: m, addrs: [a:1, b:2], username: su, password: sp}
  username: u
  password: p
  tls: {caFile: ca, certFile: cert, keyFile: key, serverName: s}
  prefix: "x:"
  poolSize: 3
  waitReplicas: 1`)
	require.Equal(t, Redis{
		Sentinel: &Sentinel{Master: "m", Addrs: []string{"a:1", "b:2"}, Username: "su", Password: "sp"},
		Username: "u", Password: "p", TLS: &TLS{CAFile: "ca", CertFile: "cert", KeyFile: "key", ServerName: "s"},
		Prefix: "x:", PoolSize: 3, WaitReplicas: 1,
	}, c.Redis)
	require.Zero(t, c.Sessions.MaxSessions)
	require.Equal(t, &TLS{}, load(t, "redis: {cluster: [a:1], tls: true}").Redis.TLS)
	require.Nil(t, load(t, "redis: {cluster: [a:1], tls: false}").Redis.TLS)
}

func TestServerSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	requireRefusals(t, map[string]string{
		"listen: 127.0.0.1:99999":                     "is not an address",
		"sessions: {maxSessions: 0}":                  `"0" is too small; write 1 or more`,
		"sessions: {ttl: 0}":                          "is too short",
		"http: {corsOrigins: [app.example]}":          "is not an origin",
		"tracing: {sampleRatio: NaN}":                 "is not a ratio",
		"alerts: {thresholds: [0.8]}":                 "whole number",
		"log: {messages: maybe}":                      "neither true nor false",
		"redis: {url: 'localhost:6379'}":              "start it with redis://",
		"redis: {url: ''}":                            "is empty",
		"redis: {url: 'redis://a', cluster: [a:1]}":   "keep one",
		"redis: {cluster: []}":                        "is empty",
		"redis: {sentinel: {master: m}}":              "redis.sentinel.addrs: is missing",
		"redis: {password: p}":                        "redis.url: is missing",
		"redis: {prefix: '{a}:'}":                     "has a brace",
		"redis: {cluster: [a:1], tls: {certFile: c}}": "give both or neither",
	})
}

func TestOnlyLoopbackIsServedWithoutKeys(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1:0", "127.8.0.1:80", "[::1]:80", "localhost:80"} {
		require.NoError(t, load(t, "", "BURSAR_LISTEN="+address).CheckListen(), address)
	}
	for _, address := range []string{":80", "0.0.0.0:80", "[::]:80", "192.0.2.1:80", "localhost.example:80"} {
		listen := "BURSAR_LISTEN=" + address
		require.ErrorContains(t, load(t, "", listen).CheckListen(), "auth.disabled", address)
		require.NoError(t, load(t, "auth: {disabled: true}", listen).CheckListen())
		require.NoError(t, load(t, "auth: {adminKey: k}", listen).CheckListen())
	}
}
