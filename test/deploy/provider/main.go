// Command provider serves the fake provider from a container, where replicas can reach it.
// A turn's message chooses the reply; GET /bill and POST /release are for the test.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/bursar/bursar/test/fakeprovider"
)

func main() {
	gate := fakeprovider.NewGate()
	fake, err := fakeprovider.Start(fakeprovider.Options{Script: script(gate), NoRecord: true})
	if err != nil {
		log.Fatal(err)
	}
	loopback, err := url.Parse(fake.URL)
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(loopback)
	http.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) {
		// Else the first byte of a quick reply closes the request's body under the proxy, which cuts the stream.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
	http.HandleFunc("GET /bill", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(fake.Bill()) })
	http.HandleFunc("POST /release", func(http.ResponseWriter, *http.Request) { gate.Release() })
	log.Fatal(http.ListenAndServe(":9000", nil))
}

func script(gate *fakeprovider.Gate) fakeprovider.Script {
	const count = "one two three four five"
	return func(r *fakeprovider.Request) fakeprovider.Reply {
		switch r.LastUser() {
		case "stall":
			return fakeprovider.Reply{Text: count, After: 1, Gate: gate}
		case "count":
			return fakeprovider.Reply{Text: count, Delay: 200 * time.Millisecond, ChunkDelay: 60 * time.Millisecond}
		case "spend":
			return fakeprovider.Reply{Text: count, Usage: &fakeprovider.Usage{Input: 100, Output: 1000}}
		}
		return fakeprovider.Reply{Text: strings.Join(r.Texts("user"), "|")}
	}
}
