package cli

import (
	"cmp"
	"net"
	"strings"
)

// localURL is where this machine reaches a replica that listens on an address.
func localURL(listen string) string {
	listen = strings.TrimSpace(listen)
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		port = listen // a bare port, or nothing
	}
	if !net.ParseIP(host).IsLoopback() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, cmp.Or(port, "8080"))
}

// withScheme takes host:port as curl does.
func withScheme(url string) string {
	if url = strings.TrimSpace(url); !strings.Contains(url, "://") {
		return "http://" + url
	}
	return url
}
