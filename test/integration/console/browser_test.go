package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	code := redistest.Run(m)
	stopBrowser()
	os.Exit(code)
}

func browserPath() string {
	for _, name := range []string{os.Getenv("BURSAR_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// browser is one Chromium for all the tests. It can resolve no name, so it reaches only loopback.
var browser = sync.OnceValues(func() (context.Context, error) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(browserPath()), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(rig.Patience))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(ctx)
	stopBrowser = func() {
		cancel()
		stop()
	}
	return ctx, chromedp.Do(ctx, chromedp.Navigate("about:blank"))
})

// tab is the console in a window of its own. A script error or a breach of the page's policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, r *rig.Rig, fragment string) tab {
	t.Helper()
	if browserPath() == "" {
		const why = "no Chromium or Chrome is on PATH, and BURSAR_TEST_BROWSER names none"
		require.NotEqual(t, "true", os.Getenv("CI"), why)
		t.Skip(why)
	}
	ctx, err := browser()
	require.NoError(t, err)
	ctx, cancel := chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			refusedByTheAPI := strings.HasPrefix(m.Text, "Failed to load resource") && !strings.Contains(m.URL, "/console")
			assert.False(t, (m.Type == chromedp.ConsoleException || m.Type == "error") && !refusedByTheAPI, "%s: %s", m.URL, m.Text)
		}
	})
	t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1360, 860), chromedp.Navigate(r.URL()+"/console"+fragment))
	return p
}

func run[T any](p tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return result
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

func eval[T any](p tab, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression))
}

func quoted(text string) []byte {
	literal, _ := json.Marshal(text)
	return literal
}

// visible is an expression for the elements that match and are on show.
func visible(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility())", quoted(selector))
}

// text is what the matching elements show, with one space between words.
func (p tab) text(selector string) string {
	p.t.Helper()
	return strings.Join(strings.Fields(eval[string](p, visible(selector)+`.map((e) => e.innerText).join(' ')`)), " ")
}

func (p tab) count(selector string) int { return eval[int](p, visible(selector)+".length") }

// await waits until the matching elements show a text.
func (p tab) await(selector, text string) {
	p.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !strings.Contains(p.text(selector), text); <-time.After(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(p.t, "never shown", "%s lacks %q; the page shows: %s", selector, text, p.text("body"))
		}
	}
}

// click presses the mouse on the first matching element that shows a text.
func (p tab) click(selector, text string) {
	p.t.Helper()
	p.await(selector, text)
	at := eval[[2]float64](p, fmt.Sprintf(`{
		const e = %s.find((e) => e.innerText.includes(%s));
		e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, visible(selector), quoted(text)))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// enter types into a field and presses Enter.
func (p tab) enter(selector, text string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.SendKeys(chromedp.CSS(selector), text))
	// As one event, like a real key: SendKeys would add a line break even when the page prevents that.
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	require.NoError(p.t, err)
}

func (p tab) emulate(width, height int64, scheme string) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p.t, err)
}

// shoot saves a screenshot, if BURSAR_TEST_SCREENSHOTS names a directory.
func (p tab) shoot(name string) {
	p.t.Helper()
	if dir := os.Getenv("BURSAR_TEST_SCREENSHOTS"); dir != "" {
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+".png"), run(p, chromedp.CaptureScreenshot()), 0o600))
	}
}
