//go:build linux

package bench_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/cli"
)

var (
	text   = strings.Repeat("lorem ipsu", 20) // 200 bytes
	answer = []byte(`{"id":"c1","object":"chat.completion","created":1,"model":"small","choices":[{"index":0,"finish_reason":"stop",` +
		`"message":{"role":"assistant","content":"` + text + `"}}],"usage":{"prompt_tokens":450,"completion_tokens":50,"total_tokens":500}}`)
)

// serveProvider does as little as it can, since its cost would flatter every ratio.
func serveProvider() {
	listenAndServe(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if strings.HasPrefix(r.URL.Path, "/hang") {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	}))
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type completionRequest struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
}

// serveProxy is the baseline: it decodes and re-encodes the request, and stores nothing.
func serveProxy(providerURL string) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	e := echo.New()
	e.POST("/v1/chat/completions", func(c echo.Context) error {
		var req completionRequest
		if err := c.Bind(&req); err != nil {
			return err
		}
		body, err := json.Marshal(req)
		if err != nil {
			return err
		}
		resp, err := client.Post(providerURL+"/v1/chat/completions", "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		if err != nil {
			return err
		}
		return c.JSONBlob(resp.StatusCode, reply)
	})
	e.GET("/metrics", func(c echo.Context) error {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return c.String(http.StatusOK, fmt.Sprintf("\n%s %d\n%s %d\n", allocsMetric, stats.Mallocs, allocBytesMetric, stats.TotalAlloc))
	})
	listenAndServe(e)
}

func listenAndServe(handler http.Handler) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		fmt.Printf(`{"msg":"metrics listening","addr":"%[1]s"}`+"\n"+`{"msg":"listening","addr":"%[1]s"}`+"\n", listener.Addr())
		err = http.Serve(listener, handler)
	}
	log.Fatal(err)
}

// serveProfiled is the bursar command under the profiler.
func serveProfiled(path string, args []string) {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	cli.Main(cli.Process{Args: args, Stdout: os.Stdout, Stderr: os.Stderr})
}
