package sessions_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func TestEachLimitOnInputAdmitsItsEdgeAndNamesItselfPastIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "http: {maxBodyBytes: 100000}"})
	padded := func(size int) string { return `{"message":"hi"}` + strings.Repeat(" ", size-16) }
	r.Post("/api/chat", padded(100000)).Expect(http.StatusOK)
	for _, body := range []io.Reader{strings.NewReader(padded(100001)), io.MultiReader(strings.NewReader(padded(100001)))} {
		require.Contains(t, r.Post("/api/chat", body).Failure(http.StatusRequestEntityTooLarge).Message, "100000 bytes (http.maxBodyBytes)")
	}

	const entry = "/api/sessions/default/memory/k"
	nested := func(n int) string { return `{"value":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}" }
	r.Put(entry, nested(64)).Expect(http.StatusOK)
	require.Contains(t, r.Put(entry, nested(65)).Failure(http.StatusBadRequest).Message, "64 levels")

	sized := func(n int) string { return `{"value":"` + strings.Repeat("[", n-2) + `"}` }
	r.Put(entry, sized(65536)).Expect(http.StatusOK)
	require.Contains(t, r.Put(entry, sized(65537)).Failure(http.StatusRequestEntityTooLarge).Message, "65536 bytes")

	for _, header := range []string{api.HeaderSession, api.HeaderUser, api.HeaderIdempotencyKey} {
		r.Header(header, strings.Repeat("x", 200)).Chat("hi")
		failure := r.Header(header, strings.Repeat("x", 201)).Send(api.ChatRequest{Message: "hi"}).Failure(http.StatusBadRequest)
		require.Equal(t, header+" has 201 bytes; an ID may have at most 200", failure.Message)
	}
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL(), "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nCookie: %s\r\n\r\n", strings.Repeat("x", 70<<10))
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.NoError(t, res.Body.Close())
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, res.StatusCode)
}

func TestMemoryIsBoundedInEntriesAndBytes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "budget: {maxStorageBytes: 20000}"})
	for i := range memory.MaxEntries {
		r.Put(fmt.Sprint("/api/sessions/s/memory/", i), `{"value": 1}`).Expect(http.StatusOK)
	}
	require.Contains(t, r.Put("/api/sessions/s/memory/more", `{"value": 1}`).Failure(http.StatusRequestEntityTooLarge).Message, "256 entries")
	r.Put("/api/sessions/s/memory/0", `{"value": 2}`).Expect(http.StatusOK)

	large := `{"value": "` + strings.Repeat("x", 20000) + `"}`
	for _, path := range []string{"/api/sessions/s/memory/0", "/api/users/ann/facts/k"} {
		require.Contains(t, r.Put(path, large).Failure(http.StatusRequestEntityTooLarge).Message, "StorageBytes")
	}

	var facts []string
	for i := range memory.MaxFacts - 1 {
		facts = append(facts, fmt.Sprint(i), `0 {"value":1}`)
	}
	require.NoError(t, r.Redis.Client().HSet(t.Context(), r.Prefix+"{default:user:bob}:facts", facts).Err())
	r.Put("/api/users/bob/facts/last", `{"value": 1}`).Expect(http.StatusOK)
	require.Contains(t, r.Put("/api/users/bob/facts/more", `{"value": 1}`).Failure(http.StatusRequestEntityTooLarge).Message, "1000 facts")

	for i := range memory.MaxEpisodes + 1 {
		r.Post("/api/users/ann/episodes", api.Episode{Summary: fmt.Sprint(i)}).Expect(http.StatusCreated)
	}
	episodes := rig.Get[api.Episodes](r.Client, "/api/users/ann/episodes").Episodes
	require.Len(t, episodes, memory.MaxEpisodes)
	require.Equal(t, "1", episodes[0].Summary)
}

func TestAFullQueueAndAFullReplicaRefuseAtOnce(t *testing.T) {
	t.Parallel()
	for setting, status := range map[string]int{
		"sessions: {maxQueue: 2}":     http.StatusConflict,
		"http: {maxTurnsInFlight: 3}": http.StatusTooManyRequests,
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			gate := fakeprovider.NewGate()
			r := rig.New(t, rig.Options{Settings: setting, Script: fakeprovider.Always(fakeprovider.Reply{Text: "ok", Gate: gate})})
			first := r.GoChat("first")
			gate.AwaitArrival(t)
			answers := make(chan *rig.Response, 3)
			for range 3 {
				pending := r.GoChat("more")
				go func() { res, _ := pending.TryWait(); answers <- res }()
			}
			require.Contains(t, (<-answers).Failure(status).Message, strings.Trim(strings.Fields(setting)[1], "{:"))
			gate.Release()
			first.Wait().Expect(http.StatusOK)
			(<-answers).Expect(http.StatusOK)
			(<-answers).Expect(http.StatusOK)
		})
	}
}

func TestASlowSenderIsCutOffButASlowTurnIsNot(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{Settings: "http: {readTimeout: 2s}", Script: fakeprovider.Always(fakeprovider.Reply{Text: "ok", Gate: gate})})
	slowTurn := r.GoChat("take your time")
	gate.AwaitArrival(t)

	const head = "POST /api/chat HTTP/1.1\r\nHost: localhost\r\n"
	starts := []string{"", head, head + "Content-Length: 99\r\n\r\n{", head + "Content-Length: 99999999\r\n\r\n"}
	answers := rig.Together(t, len(starts), func(i int) string {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL(), "http://"))
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
		_, err = io.WriteString(conn, starts[i])
		require.NoError(t, err)
		answer, err := io.ReadAll(conn)
		require.NoError(t, err, "the server must close the connection")
		return string(answer)
	})
	require.Regexp(t, `(?s)^HTTP/1.1 408.*http.readTimeout`, answers[2])
	require.Regexp(t, `^HTTP/1.1 413`, answers[3])
	gate.Release()
	require.Equal(t, "ok", slowTurn.Wait().Chat().Answer)
}
