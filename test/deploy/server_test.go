package deploy

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

// counted is the fake provider's answer to "count" and "stall".
const counted = "one two three four five"

// once sends each request on a new connection, which leaves net/http no case in which it sends one again.
var once = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * patience}

// server is a deployment, or its fake provider, as seen by a client that never retries.
type server struct {
	url, key string
	demoCost int64 // nano-dollars charged for the demo model, which are in no provider's bill
}

// send fails on any status but 200.
func (s server) send(method, path, session string, body []byte) (*http.Response, error) {
	req, err := http.NewRequest(method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if session != "" {
		req.Header.Set("X-Session-Id", session)
	}
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	res, err := once.Do(req)
	if err != nil || res.StatusCode == http.StatusOK {
		return res, err
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body) // the status says enough
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, res.Status, text)
}

// ping sends a request with no body, and returns the replica that answered if a balancer names it.
func (s server) ping(method, path string) (replica string, err error) {
	res, err := s.send(method, path, "", nil)
	if err != nil {
		return "", err
	}
	return res.Header.Get("X-Replica"), res.Body.Close()
}

func (s server) awaitOK(t *testing.T, path string) {
	t.Helper()
	await(t, s.url+path, func() error {
		_, err := s.ping(http.MethodGet, path)
		return err
	})
}

func get[T any](t *testing.T, s server, path string) (value T) {
	t.Helper()
	res, err := s.send(http.MethodGet, path, "", nil)
	require.NoError(t, err)
	defer res.Body.Close()
	require.NoError(t, json.NewDecoder(res.Body).Decode(&value))
	return value
}

// turn is a streamed turn that has begun.
type turn struct {
	replica string
	body    io.ReadCloser
	lines   *bufio.Scanner
}

func (s server) begin(session, message string) (*turn, error) {
	body, err := json.Marshal(api.ChatRequest{Message: message, Stream: true})
	if err != nil {
		return nil, err
	}
	res, err := s.send(http.MethodPost, "/api/chat", session, body) //nolint:bodyclose // finish closes it
	if err != nil {
		return nil, err
	}
	return &turn{replica: res.Header.Get("X-Replica"), body: res.Body, lines: bufio.NewScanner(res.Body)}, nil
}

// until returns the data of the next event of that name.
func (u *turn) until(name string) (string, error) {
	for event := ""; u.lines.Scan(); {
		switch field, value, _ := strings.Cut(u.lines.Text(), ": "); {
		case field == "event":
			event = value
		case field == "data" && event == name:
			return value, nil
		case field == "data" && (event == "error" || event == "restart"):
			return "", fmt.Errorf("%s event: %s", event, value)
		}
	}
	return "", fmt.Errorf("the stream ended with no %s event: %w", name, cmp.Or(u.lines.Err(), io.EOF))
}

// reply is a finished turn.
type reply struct {
	api.ChatResponse
	replica string
}

func (u *turn) finish() (reply, error) {
	defer u.body.Close()
	done := reply{replica: u.replica}
	data, err := u.until("done")
	if err != nil {
		return done, err
	}
	return done, json.Unmarshal([]byte(data), &done.ChatResponse)
}

func (s server) tryChat(session, message string) (reply, error) {
	u, err := s.begin(session, message)
	if err != nil {
		return reply{}, err
	}
	return u.finish()
}

func (s server) chat(t *testing.T, session, message string) reply {
	t.Helper()
	done, err := s.tryChat(session, message)
	require.NoError(t, err)
	return done
}

// stall returns a turn whose first word has arrived, while the provider holds back the rest until release.
func (s server) stall(t *testing.T, session string) *turn {
	t.Helper()
	u, err := s.begin(session, "stall")
	require.NoError(t, err)
	t.Cleanup(func() { _ = u.body.Close() })
	delta, err := u.until("delta")
	require.NoError(t, err)
	require.Contains(t, delta, "one")
	return u
}

func release(t *testing.T, provider server, stalled ...*turn) {
	t.Helper()
	_, err := provider.ping(http.MethodPost, "/release")
	require.NoError(t, err)
	for _, u := range stalled {
		done, err := u.finish()
		require.NoError(t, err)
		require.Equal(t, counted, done.Answer)
	}
}

func (s server) costToday(t *testing.T) api.LimitStatus {
	t.Helper()
	return get[api.LimitStatus](t, s, "/api/budget/guardrails/CostPerDay")
}

// requireLedgerEqualsBill returns the bill, once nothing is held.
func (s server) requireLedgerEqualsBill(t *testing.T, provider server) fakeprovider.Bill {
	t.Helper()
	var cost api.LimitStatus
	await(t, "holds to settle", func() error {
		if cost = s.costToday(t); rig.NanoUSD(t, cost.Held) > 0 {
			return fmt.Errorf("$%s is held", cost.Held)
		}
		return nil
	})
	bill := get[fakeprovider.Bill](t, provider, "/bill")
	require.Equal(t, bill.NanoUSD, rig.NanoUSD(t, cost.Current)-s.demoCost)
	return bill
}
