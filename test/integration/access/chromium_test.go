package access_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

// chromium returns a tab in which rebound.test is loopback, and no other name resolves.
func chromium(t *testing.T) context.Context {
	t.Helper()
	names := []string{os.Getenv("BURSAR_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		t.Skip("no Chromium or Chrome is on PATH, and BURSAR_TEST_BROWSER names none")
	}
	ctx, stop := context.WithTimeout(context.Background(), 2*rig.Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(names[i]), chromedp.DisableGPU, chromedp.WSURLReadTimeout(rig.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func TestInARealBrowserOnlyAListedPageReachesAServerWithoutKeys(t *testing.T) {
	t.Parallel()
	tab := chromium(t)
	blank := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><title>page</title>") })
	friend, stranger := httptest.NewServer(blank), httptest.NewServer(blank)
	t.Cleanup(friend.Close)
	t.Cleanup(stranger.Close)
	r := rig.New(t, rig.Options{Settings: fmt.Sprintf("http: {corsOrigins: [%q]}", friend.URL)})

	// chat has a page post a message, and returns what the page can read of the answer.
	chat := func(page, server, options string) (seen string) {
		script := fmt.Sprintf(`fetch(%q, {method: 'POST', body: '{"message": "from a page"}', %s})
			.then(async (r) => r.type + ' ' + await r.text(), (e) => e.name).then((text) => window.seen = text); ''`, server+"/api/chat", options)
		require.NoError(t, chromedp.Do(tab, chromedp.Navigate(page)))
		rig.Eventually(t, "the page has its answer", func() bool {
			var err error
			seen, err = chromedp.Run(tab, chromedp.Evaluate[string](script+"; window.seen ?? ''"))
			require.NoError(t, err)
			script = ""
			return seen != ""
		})
		return seen
	}
	rebound := strings.Replace(r.URL(), "127.0.0.1", "rebound.test", 1)
	require.Equal(t, "opaque ", chat(stranger.URL, r.URL(), "mode: 'no-cors'"), "it was sent, and answered")
	require.Equal(t, "TypeError", chat(stranger.URL, r.URL(), "headers: {'X-User-Id': 'ann'}"))
	require.Contains(t, chat(rebound+"/healthz", rebound, ""), "http.allowedHosts")
	require.Empty(t, r.Provider.Requests())

	require.Contains(t, chat(friend.URL, r.URL(), "headers: {'X-User-Id': 'ann'}"), `"answer":"from a page"`)
}
