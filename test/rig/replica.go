package rig

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/internal/child"
)

// Replica is one Bursar server, and a Client of it. Requests may go on while one goroutine breaks it.
type Replica struct {
	Client
	SettingsFile string

	life atomic.Pointer[life]
	url  atomic.Pointer[string]
}

// life is one run of a replica, from start to exit.
type life struct {
	process   *child.Process // nil in this process
	addr      string         // known from the start in this process
	terminate func() error
	exited    <-chan struct{}
	exitCode  func() int
	ended     atomic.Bool // the test asked for its end, or waited for it
}

// Terminate starts the drain, as SIGTERM does, and returns at once.
func (r *Replica) Terminate() {
	r.t.Helper()
	r.life.Load().ended.Store(true)
	r.signal(r.life.Load().terminate())
}

// Wait returns the replica's exit code once it has ended: -1 if it was killed.
func (r *Replica) Wait() int {
	r.t.Helper()
	l := r.life.Load()
	l.ended.Store(true)
	select {
	case <-l.exited:
	case <-time.After(Patience):
		r.t.Fatalf("replica %d did not exit", r.index)
	}
	return l.exitCode()
}

// Restart starts the replica again, on a new port. One that still runs is first killed or,
// in this process, drained.
func (r *Replica) Restart() {
	r.t.Helper()
	r.stop()
	r.launch()
	r.awaitStart()
}

// Kill ends the process with no warning. It needs Options.Processes, as do Pause, Resume and PID.
func (r *Replica) Kill() {
	r.t.Helper()
	r.life.Load().ended.Store(true)
	r.process().Kill()
}

// Pause freezes the process.
func (r *Replica) Pause() {
	r.t.Helper()
	r.signal(r.process().Pause())
}

// Resume ends a Pause.
func (r *Replica) Resume() {
	r.t.Helper()
	r.signal(r.process().Resume())
}

// PID is the process's ID.
func (r *Replica) PID() int {
	r.t.Helper()
	return r.process().PID()
}

// AwaitReady waits until /readyz says so.
func (r *Replica) AwaitReady() {
	r.t.Helper()
	Eventually(r.t, fmt.Sprintf("replica %d is ready", r.index), func() bool {
		return r.Get("/readyz").Status == http.StatusOK
	})
}

// Metrics returns the text of /metrics. It needs the setting `metricsListen: 127.0.0.1:0`.
func (r *Replica) Metrics() string {
	r.t.Helper()
	res, err := http.Get("http://" + r.loggedAddr("metrics listening") + "/metrics") // not part of the API
	require.NoError(r.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(r.t, err)
	return string(text)
}

func (r *Replica) launch() {
	r.t.Helper()
	start := r.startInProcess
	if r.rig.opts.Processes {
		start = r.startProcess
	}
	l := &life{}
	require.NoError(r.t, start(l, r.rig.Logs.writer(r.index, l)))
	r.life.Store(l)
}

func (r *Replica) awaitStart() {
	r.t.Helper()
	addr := r.life.Load().addr
	if addr == "" {
		addr = r.loggedAddr("listening")
	}
	r.url.Store(new("http://" + addr))
	if !r.rig.opts.NoWait {
		r.AwaitReady()
	}
}

func (r *Replica) loggedAddr(msg string) string {
	r.t.Helper()
	l := r.life.Load()
	line, ok := r.rig.Logs.await(l.exited, func(line Line) bool { return line.life == l && line.Field("msg") == msg })
	require.True(r.t, ok, "replica %d never logged %q", r.index, msg)
	return line.Field("addr")
}

// stop ends the replica if it runs, and fails the test if it ended by itself or would not drain.
func (r *Replica) stop() {
	l := r.life.Load()
	if l == nil {
		return
	}
	expected := l.ended.Swap(true)
	select {
	case <-l.exited:
		if !expected {
			r.t.Errorf("replica %d exited by itself, with code %d", r.index, l.exitCode())
		}
		return
	default:
	}
	if l.process != nil {
		l.process.Kill()
		return
	}
	_ = l.terminate() // cancelling cannot fail
	select {
	case <-l.exited:
	case <-time.After(Patience):
		r.t.Errorf("replica %d did not finish draining", r.index)
	}
}

func (r *Replica) process() *child.Process {
	r.t.Helper()
	process := r.life.Load().process
	require.NotNil(r.t, process, "this needs Options.Processes")
	return process
}

func (r *Replica) signal(err error) {
	r.t.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		r.t.Skip("this test needs Unix signals")
	}
	require.NoError(r.t, err)
}
