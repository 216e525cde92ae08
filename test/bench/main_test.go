//go:build linux

// Package bench_test measures what Bursar adds to a model call, beside a bare proxy in the same run:
//
//	go test ./test/bench -bench . -benchtime 1x
//
// It reads CPU time and memory from /proc, and so runs on Linux only.
package bench_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/bursar/bursar/test/rig"
)

var (
	rounds  = flag.Int("rounds", 5, "rounds of each comparison; the median is reported")
	length  = flag.Duration("round", 2*time.Second, "length of one round")
	profile = flag.String("profile", "", "write the CPU profile of each replica to this file")
)

// roleVariable makes the test binary one of the benchmark's other processes.
const roleVariable = "BENCH_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "provider":
		serveProvider()
	case "proxy":
		serveProxy(os.Args[1])
	case "profiled":
		serveProfiled(os.Args[1], os.Args[2:])
	default:
		rig.Main(m)
	}
}
