package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	linesKept    = 200_000 // a long run forgets its oldest lines
	linesPrinted = 200
)

// Logs is what a rig's replicas have written.
type Logs struct {
	t       testing.TB
	mu      sync.Mutex
	lines   []Line
	changed chan struct{} // closed and replaced at each write
}

// Line is one line of a log.
type Line struct {
	Replica int
	Text    string
	life    *life
}

// Field returns a field of a JSON line: a string's value, or any other value as JSON, or "" if absent.
func (l Line) Field(name string) string {
	var fields map[string]json.RawMessage
	var text string
	if json.Unmarshal([]byte(l.Text), &fields) == nil && json.Unmarshal(fields[name], &text) == nil {
		return text
	}
	return string(fields[name])
}

func (l Line) contains(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(l.Text, text) })
}

func newLogs(t testing.TB) *Logs {
	l := &Logs{t: t, changed: make(chan struct{})}
	t.Cleanup(func() {
		if lines := l.Find(); t.Failed() {
			lines = lines[max(len(lines)-linesPrinted, 0):]
			t.Logf("the last %d lines of the replicas' logs:\n%s", len(lines), format(lines))
		}
	})
	return l
}

// Find returns the lines so far that contain all the texts.
func (l *Logs) Find(texts ...string) []Line {
	lines, _ := l.snapshot()
	return slices.DeleteFunc(slices.Clone(lines), func(line Line) bool { return !line.contains(texts) })
}

// Await returns the first line that contains all the texts, waiting for it if need be.
func (l *Logs) Await(texts ...string) Line {
	l.t.Helper()
	line, ok := l.await(nil, func(line Line) bool { return line.contains(texts) })
	if !ok {
		l.t.Fatalf("no line of the logs contains %q", texts)
	}
	return line
}

// String returns all the lines.
func (l *Logs) String() string { return format(l.Find()) }

func (l *Logs) await(giveUp <-chan struct{}, match func(Line) bool) (Line, bool) {
	timeout := time.After(Patience)
	for last := false; ; {
		lines, changed := l.snapshot()
		if i := slices.IndexFunc(lines, match); i >= 0 {
			return lines[i], true
		}
		if last {
			return Line{}, false
		}
		select {
		case <-changed:
		case <-giveUp:
			last = true
		case <-timeout:
			last = true
		}
	}
}

// snapshot needs no copy, since lines are only ever appended.
func (l *Logs) snapshot() ([]Line, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines, l.changed
}

func (l *Logs) writer(replica int, of *life) io.Writer {
	return &logWriter{logs: l, replica: replica, life: of}
}

type logWriter struct {
	logs    *Logs
	replica int
	life    *life
	partial []byte
}

func (w *logWriter) Write(data []byte) (int, error) {
	l := w.logs
	l.mu.Lock()
	defer l.mu.Unlock()
	w.partial = append(w.partial, data...)
	for {
		text, rest, whole := bytes.Cut(w.partial, []byte("\n"))
		if !whole {
			break
		}
		l.lines, w.partial = append(l.lines, Line{w.replica, string(text), w.life}), rest
	}
	l.lines = l.lines[max(len(l.lines)-linesKept, 0):]
	close(l.changed)
	l.changed = make(chan struct{})
	return len(data), nil
}

func format(lines []Line) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "[%d] %s\n", line.Replica, line.Text)
	}
	return text.String()
}
