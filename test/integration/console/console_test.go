package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

const (
	messageBox = ".chat textarea"
	costToday  = `[data-limit="tenant/CostPerDay"]`
	tabs       = ".detail .choice button"
)

func TestThePageAndItsFilesAreServedUnderAStrictPolicy(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	for path, kind := range map[string]string{"/console": "text/html", "/console/main.js": "text/javascript", "/console/base.css": "text/css"} {
		header := r.Get(path).Expect(http.StatusOK).Header
		require.Contains(t, header.Get("Content-Type"), kind)
		require.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
		require.NotContains(t, header.Get("Content-Security-Policy"), "unsafe")
	}
	for _, path := range []string{"/console/missing.js", "/console/../console.go", "/console/..%2Fconsole.go"} {
		require.Equal(t, api.CodeNotFound, r.Get(path).Failure(http.StatusNotFound).Code)
	}
}

func TestATurnStreamsAndItsGaugeGoesFromHeldToSpent(t *testing.T) {
	t.Parallel()
	gate := fakeprovider.NewGate()
	r := rig.New(t, rig.Options{
		Script: fakeprovider.Sequence(
			fakeprovider.Reply{Chunks: []string{"first half, ", "second half"}, After: 1, Gate: gate, Usage: &fakeprovider.Usage{Input: 100, Output: 250}},
			fakeprovider.Reply{Chunks: []string{"endless", " talk"}, After: 1, Hang: true}),
		Settings: `
			models: {small: {maxOutputTokens: 500, price: {input: 0, output: 1000}}}
			budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 1, maxCallsPerDay: 2}
		`})
	p := open(t, r, "")
	p.await("main", "Nothing spent in these days")
	p.await("main", "No named users yet")
	p.await(costToday, "0% of $1.00 Spent $0 Held $0 Left $1.00 Hard cap")
	p.shoot("empty")

	p.enter(".chat input", "zoë")
	p.enter(messageBox, "hello")
	p.await(".chat .assistant", "first half,")
	require.NotContains(t, p.text(".chat"), "second half")
	p.click("main button", "30 days")
	p.await(costToday, "Spent $0 Held $0.50 Left $0.50")

	gate.Release()
	p.await(".chat .assistant", "first half, second half small · 350 tokens · $0.25")
	p.await(costToday, "25% of $1.00 Spent $0.25 Held $0 Left $0.75")
	p.await(".summary", "$0.25 in 1 call · days in UTC small $0.25")
	p.await(".users", "zoë 1 350 $0.25")
	require.Equal(t, 30, p.count(".day"))
	require.Equal(t, "62.5%", eval[string](p, `document.querySelector('.day:last-child .stack div').style.height`), "of an axis up to $0.40")

	p.enter(messageBox, "go on")
	p.await(".chat", "endless")
	p.click(".chat button", "Stop")
	p.await(".chat", "stopped")
	p.enter(messageBox, "one too many")
	p.await(".chat .notice", "CallsPerDay")
	p.await(`[data-limit="tenant/CallsPerDay"].bad`, "100%")
	p.shoot("capped")
}

func TestStoredMarkupStaysText(t *testing.T) {
	t.Parallel()
	markup := func(where string) string { return `<img src=x onerror="document.title='` + where + `'"><u>é/?#&%</u>` }
	arguments, err := json.Marshal(map[string]string{"action": "set", "key": "note", "value": markup("memory")})
	require.NoError(t, err)
	r := rig.New(t, rig.Options{
		Script:   fakeprovider.Sequence(fakeprovider.Call("memory", string(arguments))),
		Settings: `agents: {default: {tools: [memory]}}`,
	})
	user := r.User(markup("user")).Session(markup("session"))
	user.Chat(markup("message"))
	user.Put("/api/users/"+url.PathEscape(markup("user"))+"/facts/"+url.PathEscape(markup("key")), map[string]string{"value": markup("fact")})

	p := open(t, r, "")
	shows := func(selector string, places ...string) {
		t.Helper()
		for _, where := range places {
			p.await(selector, markup(where))
		}
		require.Zero(t, eval[int](p, `document.querySelectorAll('#app img, #app u').length`))
	}
	shows(".users", "user")
	p.click(".users a", markup("user"))
	shows(".rows", "user", "session", "message")
	p.click(".rows a", markup("session"))
	shows(".detail", "user", "session")
	shows(".detail .user", "message")
	shows(".detail .assistant", "message")
	p.click(tabs, "Tool trace")
	p.await(".detail .tool", " ms")
	p.await(".detail .tool", "img src=x")
	shows(".detail", "session")
	p.click(tabs, "Memory")
	shows(".memory", "memory", "key", "fact")
	p.enter(messageBox, markup("typed"))
	p.await(".chat .note", "small")
	shows(".chat .assistant", "typed")
	require.Equal(t, "Bursar", run(p, chromedp.Title()))
	p.shoot("markup")
}

func TestAKeyIsAskedForAndAnAdminChoosesTheTenant(t *testing.T) {
	t.Parallel()
	const admin, shop, ann = "made-up-admin-key-0123456789", "made-up-shop-key-0123456789", "made-up-chat-key-0123456789"
	r := rig.New(t, rig.Options{Key: shop, Settings: `
		auth: {adminKey: ` + admin + `}
		tenants: {shop: {keys: [` + shop + `, {key: ` + ann + `, role: chat, user: ann}]}}
	`})
	r.Session("order-7").Chat("hello")
	p := open(t, r, "#sessions")
	p.enter("[name=key]", "wrong")
	p.await("[role=alert]", "That key was not accepted")
	p.shoot("sign-in")

	p.enter("[name=key]", " Bearer "+shop+" ")
	p.await(".rows", "order-7")
	require.Zero(t, p.count("#tenant"))
	p.do(chromedp.Reload())
	p.await(".rows", "order-7")
	require.Equal(t, []string{shop}, eval[[]string](p, `Object.values(sessionStorage)`))
	require.Empty(t, eval[string](p, `Object.keys(localStorage) + document.cookie + location.search`))

	p.click("#sign-out", "Sign out")
	require.Zero(t, eval[int](p, `sessionStorage.length`))
	require.NotContains(t, p.text("body"), "order-7")
	p.enter("[name=key]", admin)
	p.await("main", "No sessions yet")
	p.enter("[name=tenant]", "shop")
	p.await(".rows", "order-7")

	p.click("#sign-out", "Sign out")
	p.enter("[name=key]", ann)
	p.click("#pages a", "Overview")
	p.await("main", "Not shown with this key")
	p.enter(messageBox, "from ann")
	p.await(".chat .assistant", "from ann")
}

func TestLongListsArePaged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	for i := range 51 {
		r.Session("long").Chat(fmt.Sprintf("message %d.", i))
	}
	for range 25 {
		r.Post("/api/sessions", nil).Expect(http.StatusCreated)
	}
	p := open(t, r, "#sessions")
	p.await(".pager", "26 in all")
	require.Equal(t, 25, p.count(".rows a"))
	p.click(".pager button", "Older")
	p.click(".rows a", "message 50.")
	p.await(".detail", "message 50.")
	require.NotContains(t, p.text(".detail"), "message 0.")
	p.click(".detail button", "Show earlier")
	p.await(".detail", "message 0.")
}

func TestFailuresNameTheirCauseAndCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{})
	redis.NeedReal(t)
	r := rig.New(t, rig.Options{Redis: redis, Script: fakeprovider.Always(fakeprovider.Reply{Status: http.StatusUnauthorized})})
	p := open(t, r, "#sessions?id=missing")
	p.await(".detail [role=alert]", "Not found")
	p.enter(messageBox, "hello")
	p.await(".chat [role=alert]", "every model failed")

	redis.Stop(t)
	p.click("#pages a", "Overview")
	p.await(".overview > .region [role=alert]", "Redis is not available")
	p.shoot("failed")
	redis.Restart(t)
	r.Replicas[0].AwaitReady()
	eval[bool](p, `document.querySelector('.overview > .region button')?.click(), true`) // unless the page's own refresh came first
	p.await(costToday, "no limit")
}

func TestEveryPageFitsADesktopAndAPhoneInLightAndDark(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `
		providers: null
		models: {small: null, demo: {provider: demo}}
		agents: {default: {model: demo, tools: [calculator, clock, memory]}}
		budget: {enforcementMode: hard_cap, maxCostPerDayUsd: 0.02, maxTokensPerDay: 50000, maxCallsPerDay: 40, maxCostPerMonthUsd: 0.25}
	`})
	questions := []string{"Remember that my plan is annual", "What is 1299 * 12?", "What time is it in Europe/Oslo?", "What is my plan?", "Thanks", "What is 15588 / 365?", "Goodbye"}
	for user, turns := range map[string]int{"customer-1042": 7, "customer-2317": 5, "customer-0588": 3} {
		for _, question := range questions[:turns] {
			r.User(user).Chat(question)
		}
	}
	p := open(t, r, "")
	p.click(".suggestions button", "12 * (3 + 4)")
	p.await(".chat .assistant", "84 demo")
	p.enter(messageBox, "Remember that my city is Oslo")
	p.await(".users", "no user 4")
	require.Empty(t, eval[string](p, `document.activeElement.blur(), document.querySelector('textarea').value`))

	backgrounds := map[string]bool{}
	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"desktop-light", "light", 1360, 868}, {"desktop-dark", "dark", 1360, 868}, {"phone-light", "light", 375, 780}, {"phone-dark", "dark", 375, 780}} {
		p.emulate(screen.width, screen.height, screen.scheme)
		backgrounds[eval[string](p, `getComputedStyle(document.body).backgroundColor`)] = true
		for _, page := range []struct{ name, fragment, selector, text string }{
			{"overview", "overview", ".summary, .users, .gauges", "Cost this month"},
			{"sessions", "sessions", ".rows", "customer-1042"},
			{"session", "sessions?id=user:customer-1042", ".detail", `calculator { "expression": "1299 * 12" } 15588`},
			{"chat", "chat", ".chat", "Oslo"},
		} {
			eval[string](p, `location.hash = '`+page.fragment+`'`)
			p.await(page.selector, page.text)
			rig.Eventually(t, "the page has loaded", func() bool { return p.count(".loading") == 0 })
			spilling := visible("html, main, .bar, .card, .scroll") + `.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName + '.' + e.className)`
			require.Empty(t, eval[[]string](p, spilling), "%s, %s", screen.name, page.name)
			p.shoot(screen.name + "-" + page.name)
		}
	}
	require.Len(t, backgrounds, 2)
}
