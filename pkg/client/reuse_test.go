package client_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/client"
)

func TestStreamsInARowShareAConnection(t *testing.T) {
	t.Parallel()
	peers, end := make(chan string, 2), make(chan struct{}, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		events(turn(1), done(2))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-end // so that the response's end is not read together with its last event
	}))
	t.Cleanup(server.Close)
	defer close(end)
	c, err := client.New(server.URL, client.WithHTTPClient(server.Client()))
	require.NoError(t, err)
	for range 2 {
		for event, err := range c.Stream(t.Context(), hello) {
			require.NoError(t, err)
			if _, last := event.(client.Done); last {
				end <- struct{}{}
				break
			}
		}
	}
	require.Equal(t, <-peers, <-peers)
}

func TestAStreamEndsThoughItsResponseStaysOpen(t *testing.T) {
	t.Parallel()
	c, _ := play(t, func(w http.ResponseWriter, r *http.Request) {
		events(turn(1), delta(2, "a"), delta(3, "b"), done(4))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	got, err := collect(t, c)
	require.NoError(t, err)
	require.Equal(t, wholeTurn, got)
}
