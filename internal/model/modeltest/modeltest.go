// Package modeltest serves canned provider replies over loopback HTTP, for the codecs' tests.
package modeltest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Canned is one reply.
type Canned struct {
	Status      int
	ContentType string
	Body        string
	// Hang keeps the connection open after the body, until the client leaves.
	Hang bool
}

// JSON is a successful plain reply.
func JSON(body string) Canned {
	return Canned{Status: http.StatusOK, ContentType: "application/json", Body: body}
}

// Stream is a successful reply with one event for each piece of data.
func Stream(data ...string) Canned {
	body := "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"
	return Canned{Status: http.StatusOK, ContentType: "text/event-stream", Body: body}
}

// Received is a request that the server got.
type Received struct {
	URI    string
	Header http.Header
	Body   string
}

// Server gives its replies in order, and then repeats the last.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	received []Received
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, replies ...Canned) *Server {
	s := &Server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := replies[min(len(s.received), len(replies)-1)]
		s.received = append(s.received, Received{r.RequestURI, r.Header, string(body)})
		s.mu.Unlock()
		w.Header().Set("Content-Type", reply.ContentType)
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
		if reply.Hang {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// Received lists the requests so far.
func (s *Server) Received() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received
}

// Last is the latest request.
func (s *Server) Last() Received {
	all := s.Received()
	return all[len(all)-1]
}
