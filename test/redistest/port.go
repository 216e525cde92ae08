package redistest

import (
	"fmt"
	"math/rand/v2"
	"net"

	"github.com/bursar/bursar/test/internal/child"
)

// Redis cannot pick its own port, and must get the same one back after a restart. Ports come
// from below the range that kernels hand out, so that no listener or dialer takes one by chance.
const firstPort, portCount = 12000, 18000

// reservePort finds a free TCP port. The UDP port of the same number stays bound until the
// server closes, as a lock that other test binaries respect and that a crash releases.
func (s *Server) reservePort() (int, error) {
	var last error
	for range 200 {
		port := firstPort + rand.IntN(portCount)
		lock, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			last = err
			continue
		}
		if last = bindable(port); last != nil {
			_ = lock.Close()
			continue
		}
		s.onClose(func() { _ = lock.Close() })
		return port, nil
	}
	return 0, fmt.Errorf("no free port: %w", last)
}

func bindable(port int) error {
	// A child forked while the probe is open would hold the port until it execs.
	child.Forking.Lock()
	defer child.Forking.Unlock()
	probe, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	return probe.Close()
}
