package redistest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/bursar/bursar/test/internal/child"
)

// host is where a server's nodes run: this machine, or a container.
type host interface {
	// start writes files into the node's folder and runs redis-server there.
	start(n *node, files map[string][]byte, args []string) error
	// exited returns errExited, with the node's log, if the node has ended.
	exited(n *node) error
	kill(n *node) error
	pause(n *node) error
	resume(n *node) error
	bind() string
	close()
}

var errExited = errors.New("redis-server exited")

// chooseHost returns nil where no real Redis can, or should, be run.
func chooseHost(opts Options) func(*Server) (host, error) {
	if opts.Topology == InMemory {
		return nil
	}
	binary := os.Getenv(envBinary)
	if binary == "" {
		// Replicas and sentinels dial the proxy, which they cannot reach from a container.
		dialsProxy := opts.Proxy && opts.Replicas > 0
		if !dialsProxy && dockerAnswers() {
			return openContainer
		}
		if binary, _ = exec.LookPath("redis-server"); binary == "" {
			return nil
		}
	}
	return func(s *Server) (host, error) {
		return &machine{binary: binary, dir: s.dir, processes: map[*node]*child.Process{}}, nil
	}
}

// machine runs nodes as child processes.
type machine struct {
	binary    string
	dir       string
	processes map[*node]*child.Process
}

func (m *machine) folder(n *node) string { return filepath.Join(m.dir, strconv.Itoa(n.port)) }

func (m *machine) start(n *node, files map[string][]byte, args []string) error {
	dir := m.folder(n)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(m.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"LC_ALL=C"}, log, log
	process, err := child.Start(cmd)
	if err != nil {
		return err
	}
	m.processes[n] = process
	return nil
}

func (m *machine) exited(n *node) error {
	select {
	case <-m.processes[n].Exited():
		log, _ := os.ReadFile(filepath.Join(m.folder(n), "log"))
		return fmt.Errorf("%w:\n%s", errExited, log)
	default:
		return nil
	}
}

func (m *machine) kill(n *node) error {
	m.processes[n].Kill()
	return nil
}

func (m *machine) pause(n *node) error  { return m.processes[n].Pause() }
func (m *machine) resume(n *node) error { return m.processes[n].Resume() }
func (m *machine) bind() string         { return "127.0.0.1" }

func (m *machine) close() {
	for _, process := range m.processes {
		process.Kill()
	}
}
