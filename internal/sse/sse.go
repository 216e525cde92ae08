// Package sse reads a stream of server-sent events in bounded memory.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// BufferBytes holds a usual event, and is small because thousands of streams each have a buffer.
const BufferBytes = 1024

// ErrTooLarge reports an event or a line above the reader's limit.
var ErrTooLarge = errors.New("server-sent event is too large")

// Event is one event. Data is valid until the next call of Next.
type Event struct {
	ID   string // the last ID that the stream gave, in this event or an earlier one
	Type string // empty when the event named none
	Data []byte
}

// Reader splits a stream into events. Lines may end in CR, LF or CRLF.
type Reader struct {
	in      *bufio.Reader
	limit   int
	id      string
	line    []byte
	data    []byte
	afterCR bool
	started bool
}

// NewReader reads events of at most limit bytes from r.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, BufferBytes), limit: limit}
}

// Next returns the next event that has data, or io.EOF. When the stream ends inside an event, it
// returns the part that arrived with io.ErrUnexpectedEOF.
//
// Some model servers report a failure in an "error" field, which the standard does not know. It is
// read as the data of an event of type "error".
func (r *Reader) Next() (Event, error) {
	var kind string
	r.data = r.data[:0]
	for {
		line, err := r.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return Event{}, err
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(name) {
		case "error":
			kind = "error"
			fallthrough
		case "data":
			if len(r.data)+len(value) > r.limit {
				return Event{}, ErrTooLarge
			}
			r.data = append(append(r.data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				r.id = string(value)
			}
		}
		switch {
		case err == nil && len(line) > 0:
		case len(r.data) > 0:
			if err != nil {
				err = io.ErrUnexpectedEOF
			}
			return Event{ID: r.id, Type: kind, Data: r.data[:len(r.data)-1]}, err
		case err != nil:
			return Event{}, io.EOF
		default:
			kind = ""
		}
	}
}

// readLine returns at a CR without waiting to see whether an LF follows, which could take a while.
func (r *Reader) readLine() ([]byte, error) {
	r.line = r.line[:0]
	for {
		if _, err := r.in.Peek(1); err != nil {
			return r.finishLine(), err
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		if r.afterCR {
			r.afterCR = false
			if chunk[0] == '\n' {
				_, _ = r.in.Discard(1)
				continue
			}
		}
		end := lineEnd(chunk)
		if len(r.line)+end > r.limit {
			return nil, ErrTooLarge
		}
		r.line = append(r.line, chunk[:end]...)
		if end < len(chunk) {
			r.afterCR = chunk[end] == '\r'
			_, _ = r.in.Discard(end + 1)
			return r.finishLine(), nil
		}
		_, _ = r.in.Discard(end)
	}
}

func (r *Reader) finishLine() []byte {
	if r.started {
		return r.line
	}
	r.started = true
	return bytes.TrimPrefix(r.line, []byte("\ufeff"))
}

// lineEnd is the offset of the first CR or LF, or the length when there is none.
func lineEnd(b []byte) int {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		b = b[:i]
	}
	if i := bytes.IndexByte(b, '\r'); i >= 0 {
		return i
	}
	return len(b)
}
