package rig

import "net/http"

// transport sees every exchange between a test and the API: a check that holds for all of them goes here.
type transport struct{ *http.Transport }

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     transport{&http.Transport{MaxIdleConnsPerHost: 512}}, // no proxy from the environment
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       3 * Patience,
	}
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.Transport.RoundTrip(req)
}
