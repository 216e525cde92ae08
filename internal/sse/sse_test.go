package sse_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/sse"
)

// read renders each event as id|type|data.
func read(r io.Reader, limit int) (events []string, err error) {
	reader := sse.NewReader(r, limit)
	for {
		e, err := reader.Next()
		if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
			events = append(events, e.ID+"|"+e.Type+"|"+string(e.Data))
		}
		if err != nil {
			return events, err
		}
	}
}

var streams = map[string][]string{
	"id: 1\nevent: a\ndata: x\n\ndata: y\n\n":  {"1|a|x", "1||y"},
	"data:x\r\ndata:  y\r\n\r\n":               {"||x\n y"},
	"data: x\r\rdata: y\r\r":                   {"||x", "||y"},
	"\ufeffdata: x\n\n":                        {"||x"},
	": ping\n\nevent: a\n\nretry: 1\ndata\n\n": {"||"},
	"id: 1\nid: a\x00\ndata: x\n\n: bye":       {"1||x"},
	"error: out of memory\n\n":                 {"|error|out of memory"},
}

func TestEventsAreReadWithAnyLineEnding(t *testing.T) {
	t.Parallel()
	for stream, want := range streams {
		got, err := read(strings.NewReader(stream), 100)
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, want, got, "%q", stream)
	}
}

func TestAnUnfinishedEventComesWithAnError(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"data: x", "data: x\n"} {
		got, err := read(strings.NewReader(stream), 100)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Equal(t, []string{"||x"}, got)
	}
}

func TestLongLinesAndLongEventsAreRefused(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{strings.Repeat("x", 101), strings.Repeat("data: x\n", 60)} {
		_, err := read(strings.NewReader(stream), 100)
		require.ErrorIs(t, err, sse.ErrTooLarge)
	}
}

func TestAnEventEndingInCRDoesNotWaitForMore(t *testing.T) {
	t.Parallel()
	waited := errors.New("read past the event")
	got, err := read(io.MultiReader(strings.NewReader("data: x\r\r"), iotest.ErrReader(waited)), 100)
	require.ErrorIs(t, err, waited)
	require.Equal(t, []string{"||x"}, got)
}

func FuzzSplittingTheBytesChangesNothing(f *testing.F) {
	for stream := range streams {
		f.Add(stream, uint(9))
	}
	f.Fuzz(func(t *testing.T, stream string, at uint) {
		at %= uint(len(stream) + 1)
		want, wantErr := read(strings.NewReader(stream), 64)
		for _, r := range []io.Reader{
			iotest.OneByteReader(strings.NewReader(stream)),
			iotest.DataErrReader(io.MultiReader(strings.NewReader(stream[:at]), strings.NewReader(stream[at:]))),
		} {
			got, err := read(r, 64)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	})
}
