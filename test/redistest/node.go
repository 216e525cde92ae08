package redistest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// node is one redis-server process.
type node struct {
	port       int
	publicPort int   // what clients are told: the proxy's port, if there is one
	busPort    int   // in a cluster
	primary    *node // nil for a primary
	id         string
	running    bool
	admin      *redis.Client // goes around the proxy
}

func (n *node) addr() string { return loopback(n.publicPort) }

// launch starts a node in its present role, with the data it had, and waits until it answers.
func (s *Server) launch(n *node) error {
	files := map[string][]byte{"redis.conf": []byte(strings.Join(s.conf(n), "\n") + "\n")}
	if s.cert != nil {
		files["cert.pem"], files["key.pem"] = s.cert.certPEM, s.cert.keyPEM
	}
	args := []string{"./redis.conf"}
	if n == s.sentinel {
		args = append(args, "--sentinel")
	}
	if err := s.host.start(n, files, args); err != nil {
		return err
	}
	n.running = true
	return await("Redis to start", func(ctx context.Context) error {
		if err := s.host.exited(n); err != nil {
			return err
		}
		// Dial first: go-redis logs refused connections, and backs off after them.
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", loopback(n.port))
		if err != nil {
			return err
		}
		_ = conn.Close()
		return n.admin.Ping(ctx).Err()
	})
}

func (s *Server) kill(n *node) error {
	if !n.running {
		return nil
	}
	n.running = false
	return s.host.kill(n)
}

// conf writes a node's redis.conf. Time-outs are long, so that a busy machine causes no failover.
func (s *Server) conf(n *node) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	password := s.adminPassword()

	add("bind %s\nprotected-mode no\nrequirepass %q", s.host.bind(), password)
	if s.opts.TLS {
		add("port 0\ntls-port %d\ntls-replication yes\ntls-cluster yes", n.port)
		add("tls-cert-file cert.pem\ntls-key-file key.pem\ntls-ca-cert-file cert.pem")
	} else {
		add("port %d", n.port)
	}
	if n == s.sentinel {
		add("sentinel monitor %s 127.0.0.1 %d 1", masterName, s.nodes[0].publicPort)
		add("sentinel down-after-milliseconds %s 60000", masterName)
		if password != "" {
			add("sentinel auth-pass %s %q", masterName, password)
		}
		return lines
	}

	// The log is written before each reply, so a killed process loses nothing even with no fsync.
	add("save \"\"\nappendonly yes\nappendfsync no\nrepl-diskless-sync-delay 0\nmasterauth %q", password)
	if s.opts.Username != "" {
		add("user %s on %q %s", s.opts.Username, ">"+s.opts.Password, cmp.Or(s.opts.ACL, "~* &* +@all"))
	}
	if s.clustered() {
		add("cluster-enabled yes\ncluster-port %d\ncluster-node-timeout 60000\ncluster-allow-replica-migration no", n.busPort)
		add("cluster-announce-ip 127.0.0.1\ncluster-announce-bus-port %d", n.busPort)
		if s.proxy != nil {
			add("cluster-announce-port %d", n.publicPort)
		}
	} else {
		add("replica-announce-ip 127.0.0.1\nreplica-announce-port %d", n.publicPort)
		if n.primary != nil {
			add("replicaof 127.0.0.1 %d", n.primary.publicPort)
		}
	}
	return append(lines, s.opts.Config...)
}
