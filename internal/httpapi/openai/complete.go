package openai

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
)

// complete makes one metered call with the client's own messages and tools.
func (x *exchange) complete(live *relay) (answer, error) {
	call := meter.Call{Payer: x.caller.Payer(x.session), Models: x.models, Request: x.request}
	var result meter.Result
	var err error
	if live == nil {
		result, err = x.Runner.Complete(x.c.Request().Context(), call)
	} else {
		result, err = x.streamCall(call, live)
	}
	// The wall clock can end a call that has already sent text, which is then a short answer and no refusal.
	if refusal, ok := errors.AsType[*meter.Refusal](err); ok && result.Reply.Message.Content != "" {
		result.Reply.Message.ToolCalls, result.Reply.Finish, result.Shortened = nil, model.FinishLength, &refusal.Violation
	} else if err != nil {
		return answer{}, err
	}
	if result.Shortened != nil {
		result.Violations, _ = result.Violations.With(*result.Shortened)
	}
	a := answer{
		Message: result.Reply.Message, vectors: result.Reply.Vectors, finish: result.Reply.Finish,
		usage:   model.Usage{Input: result.Charge.InputTokens, Output: result.Charge.OutputTokens},
		receipt: newReceipt(x.caller, result.Charge, result.Counters, result.Violations),
	}
	if result.Reply.Usage != nil {
		a.usage = *result.Reply.Usage
	}
	return a, nil
}

// streamCall reads the provider in one goroutine and writes to the client in this one, so that a
// slow client keeps no hold open. It returns only once the call is settled.
func (x *exchange) streamCall(call meter.Call, live *relay) (result meter.Result, err error) {
	ctx, hangUp := context.WithCancel(x.c.Request().Context())
	defer hangUp()
	unsent := backlog{ready: make(chan struct{}, 1)}
	call.OnText = unsent.add
	// A keep-alive sends the status, so none goes out while a refusal is still to be expected.
	var held atomic.Bool
	call.MayCall = func(context.Context) error {
		held.Store(true)
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil { // out of reach of the server's own recovery
				err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
			}
		}()
		result, err = x.Runner.Complete(ctx, call)
	}()
	silence := time.NewTicker(x.KeepAlive)
	defer silence.Stop()
	for {
		select {
		case <-done:
			live.text(unsent.take())
			return result, err
		case <-unsent.ready:
			live.text(unsent.take())
		case <-silence.C:
			if held.Load() {
				live.out.KeepAlive()
			}
		}
		if live.out.Flush() != nil {
			hangUp()
			<-done
			return result, err
		}
	}
}

// backlog is text that the client has yet to get. The output limit bounds it.
type backlog struct {
	ready chan struct{}
	mu    sync.Mutex
	text  []byte
}

func (b *backlog) add(text string) {
	b.mu.Lock()
	b.text = append(b.text, text...)
	b.mu.Unlock()
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *backlog) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := string(b.text)
	b.text = b.text[:0]
	return text
}
