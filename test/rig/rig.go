// Package rig runs Bursar for a test: replicas on a real Redis, in front of a fake provider.
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	func TestATurnIsCharged(t *testing.T) {
//		r := rig.New(t, rig.Options{Replicas: 2, Settings: `budget: {maxCostPerDayUsd: 1}`})
//		require.Equal(t, "hello", r.On(1).Session("s").Chat("hello").Answer)
//		r.RequireLedgerEqualsBill()
//	}
//
// Helpers fail the test when they cannot do their job, except those named Try.
package rig

import (
	"cmp"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
)

// Options describe a rig. The zero value is one replica in this process, whose model echoes.
type Options struct {
	// Settings is YAML, merged over baseSettings: maps merge, null removes a key, and the rest replaces.
	// It may be indented with the Go code, and use ${PROVIDER_URL} and ${PROVIDER_KEY}.
	Settings  string
	Replicas  int               // default 1
	Processes bool              // run the real binary, which can be killed and paused
	Redis     *redistest.Server // default: the shared one
	Prefix    string            // of its keys; default: one that no other test has
	Script    fakeprovider.Script
	Provider  fakeprovider.Options // the prices of Settings are filled in
	Env       []string             // NAME=value; replicas see nothing of this machine's environment
	Key       string               // the API key that requests carry, unless Client.Key changes it
	NoWait    bool                 // do not wait for /readyz, as when Redis is down
}

// Rig is a running deployment. As a Client, it talks to the first replica.
type Rig struct {
	Client
	Provider *fakeprovider.Provider
	Redis    *redistest.Server
	Prefix   string // of this rig's keys
	Replicas []*Replica
	Logs     *Logs        // of all replicas; printed if the test fails
	HTTP     *http.Client // carries all the rig's requests; hand it to SDKs too

	opts Options
}

// Main runs a package's tests and cleans up after them. Call it from TestMain.
func Main(m *testing.M) {
	code := redistest.Run(m)
	removeBinary()
	os.Exit(code)
}

// New starts a rig and stops it when the test ends. The test then fails if the provider
// rejected a request, unless Options.Provider.AllowRejections is set.
func New(t testing.TB, opts Options) *Rig {
	t.Helper()
	r := &Rig{Redis: opts.Redis, Prefix: cmp.Or(opts.Prefix, redistest.Prefix(t)), Logs: newLogs(t), HTTP: newHTTPClient(), opts: opts}
	if r.Redis == nil {
		r.Redis = redistest.Shared(t)
	}
	if opts.Script != nil {
		opts.Provider.Script = opts.Script
	}
	r.Provider = fakeprovider.New(t, opts.Provider)
	r.Client = Client{t: t, rig: r}.Key(opts.Key)
	t.Cleanup(r.stop)
	for range cmp.Or(opts.Replicas, 1) {
		r.add("").launch()
	}
	for _, replica := range r.Replicas {
		replica.awaitStart()
	}
	return r
}

// AddReplica starts one more replica, with more settings merged over the rig's.
// No request may be under way in another goroutine.
func (r *Rig) AddReplica(settings string) *Replica {
	r.t.Helper()
	replica := r.add(settings)
	replica.Restart()
	return replica
}

// Keys returns the rig's keys in Redis that match a glob pattern. The pattern leaves out Prefix.
func (r *Rig) Keys(pattern string) []string {
	r.t.Helper()
	return r.Redis.Keys(r.t, r.Prefix+pattern)
}

// Environ is the whole environment of a replica, for a test that runs the binary itself.
func (r *Rig) Environ() []string {
	return append([]string{
		"PROVIDER_URL=" + r.Provider.URL,
		"PROVIDER_KEY=" + cmp.Or(r.opts.Provider.Key, fakeprovider.Key),
	}, r.opts.Env...)
}

func (r *Rig) add(settings string) *Replica {
	r.t.Helper()
	index := len(r.Replicas)
	replica := &Replica{Client: r.On(index), SettingsFile: r.writeSettings(settings)}
	r.Replicas = append(r.Replicas, replica)
	return replica
}

func (r *Rig) stop() {
	// Turns that wait at a gate would otherwise hold up the drain.
	r.Provider.Close()
	r.HTTP.CloseIdleConnections()
	var replicas sync.WaitGroup
	for _, replica := range r.Replicas {
		replicas.Go(replica.stop)
	}
	replicas.Wait()
}
