package redistest

import (
	"bufio"
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// ownClient is the name by which the proxy knows Server.Client.
const ownClient = "redistest"

// link is one connection through the proxy. The proxy's lock guards its fields.
type link struct {
	*Proxy
	pending []sent // commands that await their replies, in order
	opaque  bool   // replies no longer pair with commands, or are not a client's: just copy bytes
}

type sent struct {
	Command
	due time.Time
}

func (p *Proxy) relay(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	l := &link{Proxy: p}
	var directions sync.WaitGroup
	directions.Go(func() { defer hangUp(); l.commands(server, client) })
	directions.Go(func() { defer hangUp(); l.replies(ctx, client, server) })
	<-ctx.Done()
	_, _ = client.Close(), server.Close()
	directions.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	l.forget()
}

func (l *link) commands(server io.Writer, client io.Reader) {
	in, out := bufio.NewReaderSize(client, 64<<10), bufio.NewWriterSize(server, 64<<10)
	for {
		var f frame
		if f.read(in) != nil || len(f.strings) == 0 {
			return
		}
		f.strings[0] = strings.ToUpper(f.strings[0])
		opaque := l.noteCommand(Command{f.strings}, len(f.raw))
		_, _ = out.Write(f.raw) // Flush reports the error
		// A pipeline goes on in one piece, so that its first reply cannot overtake its last command.
		if (opaque || in.Buffered() == 0) && out.Flush() != nil {
			return
		}
		if opaque {
			_, _ = io.Copy(server, in)
			return
		}
	}
}

func (l *link) replies(ctx context.Context, client io.Writer, server io.Reader) {
	in := bufio.NewReaderSize(server, 64<<10)
	for {
		if _, err := in.Peek(1); err != nil {
			return
		}
		if l.isOpaque() {
			_, _ = io.Copy(client, in)
			return
		}
		var f frame
		if f.read(in) != nil {
			return
		}
		if wait := time.Until(l.nextDue()); wait > 0 {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return
			}
		}
		if dropped := l.noteReply(f.raw); dropped {
			return
		}
		if _, err := client.Write(f.raw); err != nil {
			return
		}
	}
}

func (l *link) noteCommand(c Command, size int) (opaque bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if turnsOpaque(c) {
		l.forget()
		l.opaque = true
		return true
	}
	if !isHandshake(c) {
		if l.stats.ByName == nil {
			l.stats.ByName = map[string]int{}
		}
		l.stats.Commands++
		l.stats.ByName[c.Args[0]]++
		l.stats.BytesIn += size
		if len(l.pending) == 0 {
			l.stats.RoundTrips++
			if l.waiting == 0 {
				l.stats.Sequential++
			}
		}
	}
	if len(l.pending) == 0 {
		l.waiting++
	}
	l.pending = append(l.pending, sent{c, time.Now().Add(l.delay)})
	return false
}

func (l *link) noteReply(raw []byte) (dropped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 || raw[0] == '>' { // a push answers no command
		return false
	}
	c := l.pending[0].Command
	if l.pending = l.pending[1:]; len(l.pending) == 0 {
		l.waiting--
	}
	if isHandshake(c) {
		return false
	}
	if ran := raw[0] != '-'; ran && l.drop != nil && l.drop(c) {
		l.stats.Dropped++
		return true
	}
	l.stats.BytesOut += len(raw)
	return false
}

func (l *link) isOpaque() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.opaque
}

func (l *link) nextDue() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		return time.Time{}
	}
	return l.pending[0].due
}

func (l *link) forget() {
	if len(l.pending) > 0 {
		l.waiting--
	}
	l.pending = nil
}

func isHandshake(c Command) bool {
	return slices.Contains([]string{"HELLO", "AUTH", "CLIENT", "SELECT", "READONLY", "COMMAND"}, c.Args[0])
}

func turnsOpaque(c Command) bool {
	if c.Args[0] == "CLIENT" && len(c.Args) == 3 && strings.EqualFold(c.Args[1], "SETNAME") {
		return c.Args[2] == ownClient || strings.HasPrefix(c.Args[2], "sentinel-")
	}
	return strings.HasSuffix(c.Args[0], "SUBSCRIBE") || c.Args[0] == "REPLCONF" || c.Args[0] == "MONITOR"
}
