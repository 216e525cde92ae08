package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/bursar/bursar/internal/tool"
)

// maxToolNames bounds the label, because an MCP server names its own tools and may keep changing them.
const maxToolNames = 200

type tools struct {
	ended    *prometheus.CounterVec
	duration *prometheus.HistogramVec

	mu    sync.Mutex
	named map[string]bool
}

func newTools(r prometheus.Registerer) *tools {
	return &tools{
		ended:    counter(r, "bursar_tool_calls_total", "Attempts at a tool.", "tool", "outcome"),
		duration: histogram(r, "bursar_tool_call_duration_seconds", "Time of one attempt at a tool.", slowBuckets, "tool"),
		named:    map[string]bool{},
	}
}

// Tool counts the attempts at a tool.
func (t *tools) Tool(next tool.Tool) tool.Tool { return countedTool{next, t} }

func (t *tools) label(name string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.named[name] && len(t.named) >= maxToolNames {
		return other
	}
	t.named[name] = true
	return name
}

type countedTool struct {
	tool.Tool
	metrics *tools
}

func (t countedTool) Call(ctx context.Context, call tool.Call) (result string, err error) {
	began, watch, spec := time.Now(), stopwatchOf(ctx), t.Spec()
	outcome := "error" // also after a panic
	watch.leave(began)
	defer func() {
		now, name := time.Now(), t.metrics.label(spec.Name)
		watch.back(now, err != nil && spec.RepeatSafe && !tool.IsPermanent(err))
		t.metrics.ended.WithLabelValues(name, outcome).Inc()
		t.metrics.duration.WithLabelValues(name).Observe(now.Sub(began).Seconds())
	}()
	result, err = t.Tool.Call(ctx, call)
	outcome = callOutcome(ctx, err)
	return result, err
}
