package conn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// confirmTimeout is how long WAIT may take. It is below replyTimeout, so that Redis answers first.
const confirmTimeout = 1500 * time.Millisecond

// Script is a Lua script. go-redis resends a command whose reply was lost, so every script must be
// safe to run twice.
type Script struct {
	source string
	hash   string
}

// prelude is in front of every script.
const prelude = `
-- Lua would write a large number with an exponent.
local function int(n) return string.format('%d', n) end
local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
`

// NewScript joins embedded files into one script.
func NewScript(files fs.FS, names ...string) *Script {
	parts := []string{prelude}
	for _, name := range names {
		text, err := fs.ReadFile(files, "lua/"+name+".lua")
		if err != nil {
			panic(err)
		}
		parts = append(parts, string(text))
	}
	source := strings.Join(parts, "\n")
	return &Script{source: source, hash: redis.NewScript(source).Hash()}
}

// Call is one run of a script.
type Call struct {
	Script *Script
	Keys   []string
	Args   []any
	// Confirm waits for redis.waitReplicas replicas. WAIT covers only what its own connection wrote,
	// so such a script must write something when it is replayed, too.
	Confirm bool
	// Beside are commands for the same round trip, after the script. Each keeps its own result.
	Beside []redis.Cmder
}

// Run runs a script, with the time bound and errors of Do.
func (c *Conn) Run(ctx context.Context, call Call) (reply Reply, err error) {
	err = c.Do(ctx, func(ctx context.Context, _ redis.Cmdable) error {
		reply, err = c.send(ctx, call, "evalsha", call.Script.hash)
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			reply, err = c.send(ctx, call, "eval", call.Script.source)
		}
		return err
	})
	return reply, err
}

func (c *Conn) send(ctx context.Context, call Call, verb, script string) (Reply, error) {
	args := append(make([]any, 0, 3+len(call.Keys)+len(call.Args)), verb, script, len(call.Keys))
	for _, key := range call.Keys {
		args = append(args, key)
	}
	cmd := redis.NewCmd(ctx, append(args, call.Args...)...)
	cmd.SetFirstKeyPos(3)
	for _, other := range call.Beside {
		other.SetErr(nil) // it may have been sent before
	}
	var err error
	if !call.Confirm || c.waitReplicas == 0 {
		err = c.exchange(ctx, append([]redis.Cmder{cmd}, call.Beside...))
	} else if err = c.sendConfirmed(ctx, cmd, call.Keys[0]); err == nil && len(call.Beside) > 0 {
		err = c.exchange(ctx, call.Beside)
	}
	if err != nil {
		return nil, err
	}
	return cmd.Slice()
}

// exchange does not batch on a cluster, where one slow shard would hold up the others' replies.
func (c *Conn) exchange(ctx context.Context, cmds []redis.Cmder) error {
	if _, ok := c.client.(*redis.ClusterClient); ok {
		exchange(ctx, c.client, cmds)
		return nil
	}
	return c.batcher.send(ctx, cmds)
}

// sendConfirmed puts WAIT on the connection of the write. A cluster client would send it to any
// primary, so there it picks the node itself, and asks again while the slot is on the move.
func (c *Conn) sendConfirmed(ctx context.Context, cmd *redis.Cmd, key string) error {
	cluster, ok := c.client.(*redis.ClusterClient)
	if !ok {
		return c.confirm(ctx, c.client.Pipeline(), cmd)
	}
	for {
		node, err := cluster.MasterForKey(ctx, key)
		if err == nil {
			err = c.confirm(ctx, node.Pipeline(), cmd)
		}
		if !misrouted(err) {
			return err
		}
		cluster.ReloadState(ctx)
		if !sleep(ctx, 25*time.Millisecond) {
			return err
		}
		cmd.SetErr(nil)
	}
}

func misrouted(err error) bool {
	if _, fromRedis := errors.AsType[redis.Error](err); !fromRedis {
		return err != nil && !errors.Is(err, errUnconfirmed)
	}
	for _, prefix := range []string{"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "READONLY", "LOADING"} {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}

var errUnconfirmed = errors.New("too few Redis replicas confirmed the write")

func (c *Conn) confirm(ctx context.Context, pipe redis.Pipeliner, cmd *redis.Cmd) error {
	_ = pipe.Process(ctx, cmd) // only queues it
	wait := pipe.Do(ctx, "wait", c.waitReplicas, confirmTimeout.Milliseconds())
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if confirmed, _ := wait.Int(); confirmed < c.waitReplicas {
		return fmt.Errorf("%w: %d of %d", errUnconfirmed, confirmed, c.waitReplicas)
	}
	return nil
}
