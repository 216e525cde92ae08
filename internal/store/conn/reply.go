package conn

import (
	"fmt"
	"strconv"
	"time"
)

// Reply is a script's answer: a word, then its details. What is absent reads as the zero value.
type Reply []any

// Word is the script's verdict.
func (r Reply) Word() string { return r.Text(0) }

// Text returns a string element.
func (r Reply) Text(i int) string {
	text, _ := r.at(i).(string)
	return text
}

// Int returns an integer element, whether it came as a number or as text.
func (r Reply) Int(i int) int64 {
	n, ok := r.at(i).(int64)
	if !ok {
		n, _ = strconv.ParseInt(r.Text(i), 10, 64)
	}
	return n
}

// Time returns an element that is in Unix milliseconds.
func (r Reply) Time(i int) time.Time {
	if ms := r.Int(i); ms != 0 {
		return time.UnixMilli(ms).UTC()
	}
	return time.Time{}
}

// List returns a nested reply.
func (r Reply) List(i int) Reply {
	list, _ := r.at(i).([]any)
	return list
}

// Map reads a reply of alternating fields and values.
func (r Reply) Map() map[string]string {
	if len(r) == 0 {
		return nil
	}
	fields := make(map[string]string, len(r)/2)
	for i := 0; i < len(r); i += 2 {
		fields[r.Text(i)] = r.Text(i + 1)
	}
	return fields
}

// Unexpected is the error for a word that the caller does not know.
func (r Reply) Unexpected() error { return fmt.Errorf("unexpected answer from a script: %q", r.Word()) }

func (r Reply) at(i int) any {
	if i >= len(r) {
		return nil
	}
	return r[i]
}
