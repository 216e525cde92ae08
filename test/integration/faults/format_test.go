package faults_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

var dumpFlag = flag.String("dump", "", "write what today's code stores to this `file`, such as testdata/v1-2.json")

func (s *shop) readPages() map[string]json.RawMessage {
	pages := map[string]json.RawMessage{}
	for _, path := range shopPages {
		pages[path] = rig.Get[json.RawMessage](s.admin, path)
	}
	return pages
}

func dumpFiles(t *testing.T) []string {
	files, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

// readDump returns a dump as if it had been made a minute ago: its open turn's lease and hold are then overdue.
func (s *shop) readDump(file string) (d dump) {
	text, err := os.ReadFile(file)
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(text, &d))
	text = []byte(moved(string(text), s.today(), time.Since(d.At)-time.Minute))
	d = dump{}
	require.NoError(s.t, json.Unmarshal(text, &d))
	return d
}

func TestEveryKindOfKeyThatIsWrittenTodayIsInADump(t *testing.T) {
	t.Parallel()
	s := newShop(t, rig.Options{})
	today := dump{Handouts: s.fill(), Ledger: s.Ledger(), Pages: s.readPages(), Keys: s.readKeys(), At: time.Now().UTC()}
	if *dumpFlag != "" {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		require.NoError(t, encoder.Encode(today))
		require.NoError(t, os.WriteFile(*dumpFlag, text.Bytes(), 0o644))
	}

	dumped := map[string]bool{}
	for _, file := range dumpFiles(t) {
		maps.Copy(dumped, kindsOf(s.readDump(file).Keys))
	}
	for kind := range kindsOf(today.Keys) {
		require.True(t, dumped[kind], "no dump has a key like %s: add one with -dump, and keep the others", kind)
	}
}

var randomIDs = regexp.MustCompile(`[A-Z2-7]{26}|\d{16}-[0-9a-f]{8}`)

func kindsOf(keys map[string]storedKey) map[string]bool {
	kinds := map[string]bool{}
	for key := range keys {
		kinds[randomIDs.ReplaceAllString(key, "ID")] = true
	}
	return kinds
}

func TestWhatAnEarlierVersionStoredIsReadWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	for _, file := range dumpFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := newShop(t, rig.Options{})
			d := s.readDump(file)
			s.writeKeys(d.Keys)
			for path, then := range d.Pages {
				requireWithin(t, path, decodeJSON(t, then), rig.Get[any](s.admin, path))
			}
			s.checkLedger(d.Ledger)
			s.checkAccess(d.Handouts)
			s.checkRetries(d.Handouts)
			s.checkTalkGoesOn(d.Handouts)
		})
	}
}

func (s *shop) checkLedger(then rig.Ledger) {
	plus := func(a, b rig.Amounts) rig.Amounts {
		return rig.Amounts{NanoUSD: a.NanoUSD + b.NanoUSD, Tokens: a.Tokens + b.Tokens, Calls: a.Calls + b.Calls}
	}
	require.NotZero(s.t, then.Held)
	require.NotZero(s.t, then.Estimated)
	now := rig.Ledger{Current: plus(then.Current, then.Held), Estimated: plus(then.Estimated, then.Held)}
	require.Equal(s.t, now, s.Ledger(), "the open hold has become an estimate")
	require.Equal(s.t, now.Current.NanoUSD, rig.NanoUSD(s.t, s.admin.GuardrailIn("total", "CostPerMonth").Current))
	require.EqualValues(s.t, "2", s.open.GuardrailIn("session", "CallsPerDay").Current)

	report := rig.Get[api.Report](s.Client, "/api/budget?groupBy=user")
	require.Equal(s.t, now.Current.NanoUSD, rig.NanoUSD(s.t, report.Totals.CostUSD))
	ann := report.Groups[slices.IndexFunc(report.Groups, func(g api.Group) bool { return g.Name == "ann" })]
	require.Equal(s.t, ann.CostUSD, s.User("ann").GuardrailIn("user", "CostPerMonth").Current)
}

func (s *shop) checkAccess(keys handouts) {
	s.Key(keys.Revoked).Get("/api/sessions").Expect(http.StatusUnauthorized)
	s.Key(keys.Phone).Get("/api/sessions/broken").Expect(http.StatusOK)
	s.Key(keys.Phone).Get("/api/sessions/open").Expect(http.StatusNotFound)
	require.Equal(s.t, api.ModeDegraded, s.User("bob").Chat("again").Mode, "the override binds")
	s.adjust()
	require.EqualValues(s.t, "3", s.User("dora").GuardrailIn("user", "CallsPerDay").Current, "the repeat changes nothing")
}

func (s *shop) checkRetries(keys handouts) {
	first := s.trip.IdempotencyKey("first").Chat("remember")
	require.Equal(s.t, "noted: remember", first.Answer)
	require.Equal(s.t, "memory", first.ToolTrace[0].Tool)
	require.EqualValues(s.t, 2, first.Usage.Calls)

	replayed := s.trip.IdempotencyKey("first").ChatStream("remember")
	require.Equal(s.t, first, replayed.Done())
	require.Subset(s.t, replayed.Names(), []string{api.EventTurn, api.EventToolCall, api.EventToolResult, api.EventDelta})
	require.Equal(s.t, first.TurnID, s.trip.Key(keys.Phone).IdempotencyKey("first").Chat("remember").TurnID)

	require.Equal(s.t, api.CodeProviderFailed, send(s.broken, "fail").Failure(http.StatusBadGateway).Code)
	require.Equal(s.t, "CallsPerDay", s.User("bob").IdempotencyKey("refused").Chat("hi").Violations[0].Type)
	require.Empty(s.t, s.Provider.Requests())
}

func (s *shop) checkTalkGoesOn(keys handouts) {
	s.Session("new").Chat("remember") // the provider accepts only a signature that it has given out
	s.stuck.Release()
	resumed := s.open.Chat("stall")
	require.Equal(s.t, "at last", resumed.Answer)
	require.EqualValues(s.t, 2, resumed.Usage.Calls, "one before the dump, and one now")
	require.Equal(s.t, []string{"2"}, s.Provider.LastRequest().ToolResults())
	require.Contains(s.t, string(s.Provider.LastRequest().Body), "made-up-signature")

	s.trip.ChatStream("and now?").Done()
	prompt := s.Provider.LastRequest()
	for _, text := range []string{"noted: remember", "green tea", "Zürich", "They spoke of tea."} {
		require.True(s.t, prompt.Mentions(text), "the prompt lacks %q: %s", text, prompt.Body)
	}
	require.Contains(s.t, string(prompt.Body), "bWFkZSB1cA==")
	require.False(s.t, prompt.Mentions("last4"), "that fact is sensitive")

	s.kiosk.Chat("and now?")
	require.True(s.t, s.Provider.LastRequest().Mentions("They spoke of tea."))

	s.succeeds(s.Post("/v1/chat/completions", fmt.Sprintf(toolCall, fmt.Sprintf(toolResult, keys.CallID))))
	require.Contains(s.t, string(s.Provider.LastRequest().Body), "made-up-signature")
}

func decodeJSON(t *testing.T, text []byte) (value any) {
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// requireWithin compares JSON, and lets the API gain fields.
func requireWithin(t *testing.T, path string, then, now any) {
	switch then := then.(type) {
	case map[string]any:
		require.IsType(t, then, now, path)
		for name, value := range then {
			requireWithin(t, path+"."+name, value, now.(map[string]any)[name])
		}
	case []any:
		require.Len(t, now, len(then), path)
		for i, value := range then {
			requireWithin(t, fmt.Sprintf("%s[%d]", path, i), value, now.([]any)[i])
		}
	default:
		require.Equal(t, then, now, path)
	}
}
