package redistest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	dockercontainer "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"
	tcredis "github.com/testcontainers/testcontainers-go/modules/redis"
)

var dockerAnswers = sync.OnceValue(func() bool {
	answer := make(chan bool, 1)
	go func() {
		defer close(answer)
		defer func() { _ = recover() }() // testcontainers panics where it finds no socket
		provider, err := testcontainers.NewDockerProvider()
		answer <- err == nil && provider.Health(context.Background()) == nil
	}()
	select {
	case ok := <-answer:
		return ok
	case <-time.After(5 * time.Second):
		return false
	}
})

// container runs all of a server's nodes in one container, and publishes each port under its own
// number. The addresses that nodes announce then hold both inside it and outside.
type container struct{ *tcredis.RedisContainer }

func openContainer(s *Server) (host, error) {
	var exposed []string
	bindings := network.PortMap{}
	for _, n := range append([]*node{s.sentinel}, s.nodes...) {
		if n != nil {
			port := strconv.Itoa(n.port)
			exposed = append(exposed, port+"/tcp")
			bindings[network.MustParsePort(port+"/tcp")] = []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: port}}
		}
	}
	// The image's own server only keeps the container alive while nodes are killed and restarted.
	bindings[network.MustParsePort("6379/tcp")] = []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1")}}
	c, err := tcredis.Run(context.Background(), cmp.Or(os.Getenv(envImage), "redis:8"),
		testcontainers.WithExposedPorts(exposed...),
		testcontainers.WithHostConfigModifier(func(hc *dockercontainer.HostConfig) { hc.PortBindings = bindings }))
	if err != nil {
		if c != nil {
			container{c}.close()
		}
		return nil, fmt.Errorf("%w (set %s to do without Docker)", err, envBinary)
	}
	return container{c}, nil
}

// shell runs a script in the node's folder, with args as $1 and so on.
func (c container) shell(n *node, script string, args ...string) error {
	dir := "/data/" + strconv.Itoa(n.port)
	command := append([]string{"sh", "-ec", "mkdir -p " + dir + "; cd " + dir + "; " + script, "sh"}, args...)
	code, output, err := c.Exec(context.Background(), command, tcexec.Multiplexed())
	if err != nil || code == 0 {
		return err
	}
	text, _ := io.ReadAll(output)
	return fmt.Errorf("exit status %d: %s", code, strings.TrimSpace(string(text)))
}

func (c container) start(n *node, files map[string][]byte, args []string) error {
	for name, content := range files {
		if err := c.shell(n, `printf %s "$2" >"$1"`, name, string(content)); err != nil {
			return err
		}
	}
	return c.shell(n, `redis-server "$@" </dev/null >log 2>&1 & echo $! >pid`, args...)
}

// alive is false for a zombie too: nothing in the container collects them.
const alive = `grep -qs '^State:.[^Z]' /proc/$(cat pid)/status`

func (c container) exited(n *node) error {
	if err := c.shell(n, alive+` || { cat log; exit 1; }`); err != nil {
		return fmt.Errorf("%w: %w", errExited, err)
	}
	return nil
}

func (c container) kill(n *node) error {
	return c.shell(n, `kill -KILL $(cat pid); while `+alive+`; do sleep 0.01; done`)
}

func (c container) pause(n *node) error  { return c.shell(n, `kill -STOP $(cat pid)`) }
func (c container) resume(n *node) error { return c.shell(n, `kill -CONT $(cat pid)`) }
func (c container) bind() string         { return "0.0.0.0" }

func (c container) close() {
	_ = c.Terminate(context.Background(), testcontainers.StopTimeout(0)) // else testcontainers' reaper removes it
}
