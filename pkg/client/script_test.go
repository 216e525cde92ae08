package client_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

type received struct {
	line   string // the method and the target as they were sent
	header http.Header
	body   string
}

// script is a server that answers its nth request with its nth step, and any later one with its last.
type script struct {
	mu       sync.Mutex
	received []received
}

func play(t *testing.T, steps ...http.HandlerFunc) (*client.Client, *script) {
	t.Helper()
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		step := steps[min(len(s.received), len(steps)-1)]
		s.received = append(s.received, received{r.Method + " " + r.RequestURI, r.Header, string(body)})
		s.mu.Unlock()
		w.Header().Set("Connection", "close") // or net/http would add repeats of its own
		step(w, r)
	}))
	t.Cleanup(server.Close)
	c, err := client.New(server.URL+"/", client.WithHTTPClient(server.Client()), client.WithBackoff(time.Millisecond))
	require.NoError(t, err)
	return c, s
}

func (s *script) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func errorBody(code api.Code) string {
	return fmt.Sprintf(`{"error":{"code":%q,"message":"no","requestId":"r1"}}`, code)
}

func refuse(status int, code api.Code, header ...string) http.HandlerFunc {
	return answer(status, errorBody(code), header...)
}

func drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// thenDrop breaks the connection after what step wrote.
func thenDrop(step http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		step(w, r)
		_ = http.NewResponseController(w).Flush()
		drop(w, r)
	}
}
