package faults_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// documentedACL is the rule that the manual gives, without its user and password.
func documentedACL(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/reliability.md")
	require.NoError(t, err)
	rule := regexp.MustCompile("(?s)ACL SETUSER bursar on '>PASSWORD' (.*?)```").FindSubmatch(page)
	require.NotNil(t, rule)
	return strings.Join(strings.Fields(strings.NewReplacer(`\`, "", "'", "").Replace(string(rule[1]))), " ")
}

func TestEverythingWorksOverTLSAsTheDocumentedACLUser(t *testing.T) {
	t.Parallel()
	separately(t)
	for _, topology := range []redistest.Topology{redistest.Standalone, redistest.Sentinel, redistest.Cluster1} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			server := breakable(t, redistest.Options{
				Topology: topology, Replicas: 1, TLS: true, Username: "bursar", Password: "made-up password", ACL: documentedACL(t),
			})
			s := newShop(t, rig.Options{Redis: server, Prefix: "bursar:v1:", Settings: confirmed})
			keys := s.fill()
			s.readPages()
			s.empty(keys)

			for _, node := range server.Primaries() {
				denials, err := node.ACLLog(t.Context(), 100).Result()
				require.NoError(t, err)
				for _, denial := range denials {
					t.Errorf("Redis denied the %s %s", denial.Reason, denial.Object)
				}
			}
		})
	}
}

func TestAReplicaThatCannotLogInSaysWhy(t *testing.T) {
	t.Parallel()
	server := breakable(t, redistest.Options{TLS: true, Username: "bursar", Password: "made-up password"})
	for cause, settings := range map[string]string{
		"WRONGPASS":   `redis: {password: another-made-up-password}`,
		"certificate": `redis: {tls: {caFile: null}}`,
	} {
		t.Run(cause, func(t *testing.T) {
			r := rig.New(t, rig.Options{Redis: server, Settings: settings, NoWait: true})
			r.Logs.Await("waiting for Redis", cause)
			r.Get("/readyz").Expect(http.StatusServiceUnavailable)
			requireUnavailable(t, send(r.Client, "hi"))
			require.NotContains(t, r.Logs.String(), "another-made-up-password")
		})
	}
}

func TestAReplicaThatStartsBeforeRedisWaitsForIt(t *testing.T) {
	t.Parallel()
	server := breakable(t, redistest.Options{})
	server.Stop(t)
	r := rig.New(t, rig.Options{Redis: server, NoWait: true})
	r.Logs.Await("waiting for Redis")
	r.Get("/healthz").Expect(http.StatusOK)
	r.Get("/readyz").Expect(http.StatusServiceUnavailable)
	requireUnavailable(t, send(r.Client, "early"))

	server.Restart(t)
	r.Replicas[0].AwaitReady()
	require.Equal(t, api.ModeDirect, chatOnceBack(t, r.Client, "hi").Mode)
	require.Len(t, r.Provider.Requests(), 1)
}

func TestAReplicaThatIsStillWaitingForRedisStopsCleanly(t *testing.T) {
	t.Parallel()
	server := breakable(t, redistest.Options{})
	server.Stop(t)
	r := rig.New(t, rig.Options{Redis: server, NoWait: true})
	r.Logs.Await("waiting for Redis")
	r.Replicas[0].Terminate()
	require.Zero(t, r.Replicas[0].Wait())
}

func TestAReplicaWillNotRunOnARedisThatEvicts(t *testing.T) {
	t.Parallel()
	server := breakable(t, redistest.Options{})
	last := server.Primaries()[len(server.Primaries())-1] // one such primary is enough
	require.NoError(t, last.Do(t.Context(), "CONFIG", "SET", "maxmemory", "100mb", "maxmemory-policy", "volatile-lru").Err())
	r := rig.New(t, rig.Options{Redis: server, Processes: true, NoWait: true})
	require.Equal(t, 1, r.Replicas[0].Wait())
	r.Logs.Await("volatile-lru", "noeviction")
}

func TestAnEvictingPolicyWithNoMemoryLimitIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Redis: breakable(t, redistest.Options{Config: []string{"maxmemory-policy allkeys-lru"}})})
	require.Equal(t, "warn", r.Logs.Await("allkeys-lru").Field("level"))
	r.Chat("hi")
}

func TestARedisThatHidesItsPolicyIsTrustedWithAWarning(t *testing.T) {
	t.Parallel()
	server := breakable(t, redistest.Options{Username: "bursar", Password: "made-up password", ACL: "~* &* +@all -info"})
	r := rig.New(t, rig.Options{Redis: server})
	require.Equal(t, "warn", r.Logs.Await("maxmemory-policy", "could not be read").Field("level"))
	r.Chat("hi")
}
