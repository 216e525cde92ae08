package deploy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
	"github.com/bursar/bursar/test/rig"
)

const (
	envContext = "BURSAR_TEST_KUBE_CONTEXT"
	envLoader  = "BURSAR_TEST_KUBE_LOAD"
	envNode    = "BURSAR_TEST_KUBE_NODE"

	serverPods = "--selector=app.kubernetes.io/component=server"
)

// cluster is a namespace of the test's own, with the images loaded.
type cluster struct {
	helm, kubectl command
	node          string
	hasVolumes    bool
}

func needCluster(t *testing.T) cluster {
	t.Helper()
	name := os.Getenv(envContext)
	if name == "" {
		t.Skipf("%s does not name the kubeconfig context of a cluster for tests; see docs/deploy.md", envContext)
	}
	docker := program("docker")
	docker.run(t, "build", "--tag", image, root)
	buildProviderImage(t, docker)
	if loader := strings.Fields(os.Getenv(envLoader)); len(loader) > 0 {
		program(loader...).run(t, image, providerImage)
	}

	namespace := "bursar-test-" + strings.ToLower(rand.Text()[:8])
	c := cluster{
		helm:    program("helm", "--kube-context", name, "--namespace", namespace),
		kubectl: program("kubectl", "--context", name, "--namespace", namespace),
	}
	c.kubectl.run(t, "create", "namespace", namespace)
	t.Cleanup(func() { c.kubectl.run(t, "delete", "namespace", namespace, "--wait=false") })
	c.kubectl.showOnFailure(t, "get", "pods,pvc,events")
	c.kubectl.showOnFailure(t, "logs", "--selector=app.kubernetes.io/name=bursar", "--prefix", "--tail=20", "--ignore-errors")
	// The API server now refuses any pod whose security context is not restricted.
	c.kubectl.run(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	c.kubectl.run(t, "wait", "--for=create", "serviceaccount/default")
	c.node = cmp.Or(os.Getenv(envNode), c.field(t, "nodes", `{.items[0].status.addresses[?(@.type=="InternalIP")].address}`))
	c.hasVolumes = c.kubectl.run(t, "get", "storageclasses,persistentvolumes", "--output=name") != ""
	return c
}

func (c cluster) field(t *testing.T, object, path string) string {
	t.Helper()
	return c.kubectl.run(t, "get", object, "--output=jsonpath="+path)
}

// service reaches a Service by its node port, as a forwarded port would stay with one pod.
func (c cluster) service(t *testing.T, name string) server {
	t.Helper()
	return server{url: "http://" + net.JoinHostPort(c.node, c.field(t, "service/"+name, "{.spec.ports[0].nodePort}"))}
}

func (c cluster) pods(t *testing.T) []string {
	t.Helper()
	return strings.Fields(c.kubectl.run(t, "get", "pods", serverPods,
		`--output=go-template={{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`))
}

func (c cluster) awaitGone(t *testing.T, pods []string) {
	t.Helper()
	c.kubectl.with("wait", "--for=delete", "--timeout", patience.String(), "pod").run(t, pods...)
}

func TestThePackagedChartInstallsAndUpgradesWithNoFailedTurn(t *testing.T) {
	c := needCluster(t)
	dir := t.TempDir()
	c.helm.run(t, "package", chart, "--destination", dir)
	archives, err := filepath.Glob(filepath.Join(dir, "*.tgz"))
	require.NoError(t, err)
	require.Len(t, archives, 1)
	// The long drain is for slow machines: the test holds streams open until the last old pod has been told to stop.
	values := []string{"bursar", archives[0], "--timeout", patience.String(), "--set",
		fmt.Sprintf("image.tag=test,image.pullPolicy=Never,service.type=NodePort,drain.timeoutSeconds=300,redis.persistence.enabled=%t", c.hasVolumes)}

	c.kubectl.run(t, "apply", "--filename", "testdata/provider.yaml")
	c.helm.with("install", "--wait").run(t, values...)
	provider, stranger := c.service(t, "provider"), c.service(t, "bursar")
	bursar := server{url: stranger.url, key: c.kubectl.run(t, "get", "secret/bursar", `--output=go-template={{index .data "admin-key" | base64decode}}`)}
	secrets := c.field(t, "secret/bursar", "{.data}")
	provider.awaitOK(t, "/bill")
	bursar.awaitOK(t, "/readyz")

	step(t, "helm test passes", func(t *testing.T) {
		require.Contains(t, c.helm.run(t, "test", "bursar", "--logs"), "[demo: not a real model]")
	})

	step(t, "it needs a key and has a hard cap", func(t *testing.T) {
		_, err := stranger.tryChat("s", "hello")
		require.ErrorContains(t, err, "401")
		require.True(t, bursar.costToday(t).IsHardCap)
	})

	step(t, "the API server accepts every option", func(t *testing.T) {
		manifests := c.helm.run(t, "template", "everything", archives[0], "--values", "testdata/everything.yaml")
		c.kubectl.run(t, "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename", tempFile(t, manifests))
	})

	bursar.demoCost = rig.NanoUSD(t, bursar.costToday(t).Current)
	upgrade := c.helm.with("upgrade", "--values", "testdata/fake-model.yaml").with(values...)
	step(t, "an upgrade keeps the generated secrets", func(t *testing.T) {
		old := c.pods(t)
		upgrade.run(t, "--wait")
		c.awaitGone(t, old)
		require.Equal(t, secrets, c.field(t, "secret/bursar", "{.data}"))
		require.Equal(t, "small", bursar.chat(t, "first", "hello").Model)
	})

	step(t, "no turn fails while new settings replace every pod", func(t *testing.T) { rollUnderLoad(t, c, upgrade, bursar, provider) })

	step(t, "a misspelt cap stops the upgrade and not the service", func(t *testing.T) {
		upgrade.run(t, "--set", "settings.budget.maxCostPerDayUds=1")
		await(t, "the new pod to name the typo", func() error {
			why := c.kubectl.run(t, "get", "pods", serverPods, "--output=jsonpath={..terminated.message}")
			if !strings.Contains(why, "maxCostPerDayUds") {
				return fmt.Errorf("pods ended with %q", why)
			}
			return nil
		})
		require.Equal(t, counted, bursar.chat(t, "typo", "count").Answer)
		c.helm.run(t, "rollback", "bursar", "--wait")
	})

	step(t, "spending and sessions outlive the Redis pod", func(t *testing.T) {
		if !c.hasVolumes {
			t.Skip("the cluster has no storage class and no volume")
		}
		bursar.requireLedgerEqualsBill(t, provider)
		c.kubectl.run(t, "delete", "pod/bursar-redis-0")
		await(t, "every pod to reach Redis again", func() (err error) {
			for i := 0; i < 20 && err == nil; i++ {
				_, err = bursar.ping(http.MethodGet, "/readyz")
			}
			return err
		})
		bursar.requireLedgerEqualsBill(t, provider)
		require.Equal(t, "hello", get[api.Session](t, bursar, "/api/sessions/first").LastInput)
	})
}

func rollUnderLoad(t *testing.T, c cluster, upgrade command, bursar, provider server) {
	old, before := c.pods(t), bursar.requireLedgerEqualsBill(t, provider)
	require.Len(t, old, 2)

	// Short turns end during the preStop pause. These are still running at SIGTERM.
	stalled := make([]*turn, 8)
	for i := range stalled {
		stalled[i] = bursar.stall(t, fmt.Sprint("stalled-", i))
	}
	direct := startLoad(t, "direct", 8, func(session string) (string, error) {
		done, err := bursar.tryChat(session, "count")
		return done.Answer, err
	})
	// A client that keeps its connection does meet the draining pod, and must come through by its retries.
	pool := &pooled{}
	sdk, err := client.New(bursar.url, client.WithKey(bursar.key), client.WithHTTPClient(&http.Client{Transport: pool}))
	require.NoError(t, err)
	kept := startLoad(t, "pooled", 2, func(session string) (string, error) { return chatWith(sdk, session) })
	direct.awaitTurns(t)

	upgrade.run(t, "--wait", "--set", "settings.budget.maxCostPerDayUsd=20")
	for _, pod := range old {
		await(t, pod+" to drain", func() error {
			log, err := c.kubectl.try("logs", pod)
			if strings.Contains(log, `"draining"`) || err != nil && strings.Contains(err.Error(), "NotFound") {
				return nil
			}
			return cmp.Or(err, errors.New("it has had no signal"))
		})
	}
	direct.awaitTurns(t)
	release(t, provider, stalled...)
	c.awaitGone(t, old)
	direct.awaitTurns(t)
	kept.awaitTurns(t)

	directTurns, keptTurns := direct.requireStoredOnce(t, bursar), kept.requireStoredOnce(t, bursar)
	bill := bursar.requireLedgerEqualsBill(t, provider).Minus(before)
	require.Equal(t, directTurns+keptTurns+int64(len(stalled)), bill.Calls)
	require.EqualValues(t, "20", *bursar.costToday(t).Limit)
	t.Logf("%d turns with no retry; %d streams open through SIGTERM; %d turns on kept connections, with %d retries",
		directTurns, len(stalled), keptTurns, pool.refused.Load())
}
