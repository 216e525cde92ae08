package config

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/budget/prices"
	"github.com/bursar/bursar/internal/model"
)

const hidden = "(hidden)"

// Describe writes the effective settings without secrets. Limits and warnings are not part of it:
// see LimitLines and Warnings.
func (c *Config) Describe(w io.Writer) {
	d := describer{c, w}
	d.server()
	d.redis()
	d.models()
	d.tools()
	d.budgets()
	d.keys()
}

type describer struct {
	*Config
	w io.Writer
}

// block writes a heading and, under it, each key of the key-value pairs that has a value.
func (d describer) block(heading string, pairs ...string) {
	_, _ = fmt.Fprintln(d.w, heading)
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			_, _ = fmt.Fprintf(d.w, "  %-19s %s\n", pairs[i], pairs[i+1])
		}
	}
}

func (d describer) server() {
	h, s := d.HTTP, d.Sessions
	d.block("server", "listen", d.Listen, "metricsListen", cmp.Or(d.MetricsListen, "off"), "drainTimeout", show(d.DrainTimeout))
	d.block("http", "maxBodyBytes", show(h.MaxBodyBytes), "maxTurnsInFlight", show(h.MaxTurnsInFlight),
		"readTimeout", show(h.ReadTimeout), "keepAlive", show(h.KeepAlive),
		"corsOrigins", join(h.CORSOrigins), "allowedHosts", join(h.AllowedHosts), "allowFields", join(h.AllowFields))
	d.block("log", "level", d.Log.Level, "format", d.Log.Format, "messages", show(d.Log.Messages))
	if t := d.Tracing; t.Endpoint != "" {
		d.block("tracing", "endpoint", d.url(t.Endpoint), "headers", hideValues(t.Headers), "sampleRatio", show(t.SampleRatio))
	}
	d.block("sessions", "ttl", show(s.TTL), "maxSessions", cmp.Or(nonZero(s.MaxSessions), "unlimited"),
		"lease", show(s.Lease), "onBusy", s.OnBusy, "maxQueue", show(s.MaxQueue))
	// Chat services put the secret of a webhook in its path.
	d.block("alerts", "thresholds", show(d.Alerts.Thresholds),
		"url", urlPath.ReplaceAllString(d.url(d.Alerts.URL), "$1/"+hidden), "secret", hide(d.Alerts.Secret))
}

func (d describer) redis() {
	r := d.Redis
	var embedded, sentinel, tls string
	if r.Embedded() {
		embedded = "in this process: sessions and budgets are lost at exit"
	}
	if r.Sentinel != nil {
		sentinel = r.Sentinel.Master + " at " + join(r.Sentinel.Addrs)
	}
	if r.TLS != nil {
		tls = strings.Join(strings.Fields("on "+r.TLS.CAFile+" "+r.TLS.CertFile+" "+r.TLS.ServerName), " ")
	}
	d.block("redis", "embedded", embedded, "url", d.url(r.URL), "cluster", join(r.Cluster), "sentinel", sentinel,
		"username", d.asWritten(r.Username), "password", hide(r.Password), "tls", tls, "prefix", r.Prefix,
		"poolSize", nonZero(r.PoolSize), "waitReplicas", show(r.WaitReplicas))
}

func (d describer) models() {
	for _, name := range names(d.Providers) {
		p := d.Providers[name]
		d.block("provider "+name, "kind", string(p.Kind), "preset", p.Preset, "baseUrl", d.url(p.BaseURL),
			"apiKey", hide(p.APIKey), "headers", hideValues(p.Headers), "outputLimitField", p.Dialect.OutputLimitField,
			"inputAllowance", show(p.InputAllowance), "timeout", show(p.Timeout), "retries", show(p.Retries))
	}
	for _, name := range names(d.Models) {
		m := d.Models[name]
		var long, change string
		if tier := m.Price.LongContext; tier != nil {
			long = fmt.Sprintf("above %d input tokens: %s", tier.AboveInputTokens, showRates(tier.Rates))
		}
		if next := m.Price.Change; next != nil {
			change = fmt.Sprintf("from %s: %s", next.From.Format(time.DateOnly), showRates(next.Price.Rates))
		}
		d.block("model "+name, "provider", m.Provider, "name", m.Name, "contextTokens", nonZero(m.ContextTokens),
			"maxOutputTokens", show(m.MaxOutputTokens), "tokenizer", m.Tokenizer, "reasoningAllowance", nonZero(m.ReasoningAllowance),
			"reasoningEffort", m.ReasoningEffort, "imageTokens", nonZero(m.ImageTokens), "streamsAllItBills", show(m.StreamsAllItBills),
			"price", d.price(m), "longContext", long, "change", change)
	}
	for _, name := range names(d.Agents) {
		a := d.Agents[name]
		d.block("agent "+name, "model", a.Model, "fallbacks", join(a.Fallbacks), "systemPrompt", d.prose(a.SystemPrompt),
			"tools", cmp.Or(join(a.Tools), "none"), "historyTurns", show(a.HistoryTurns), "reflectEvery", nonZero(a.ReflectEvery))
	}
}

func (d describer) price(m Model) string {
	text := showRates(m.Price.Rates) + " per million tokens"
	switch {
	case m.Unpriced:
		return "unknown"
	case m.BundledPrice:
		return text + " (bundled, " + prices.Bundled().Date.Format(time.DateOnly) + ")"
	case d.Providers[m.Provider].Kind == model.KindDemo:
		return text + " (pretend)"
	}
	return text
}

func (d describer) tools() {
	for _, name := range names(d.Tools) {
		t := d.Tools[name]
		d.block("tool "+name, "url", d.url(t.URL), "description", d.prose(t.Description), "headers", hideValues(t.Headers),
			"timeout", show(t.Timeout), "maxResultBytes", show(t.MaxResultBytes),
			"repeatSafe", show(t.RepeatSafe), "requireUser", show(t.RequireUser))
	}
	for _, name := range names(d.MCPServers) {
		s := d.MCPServers[name]
		var command []string
		for _, argument := range s.Command {
			if argument = d.asWritten(argument); strings.Contains(argument, "://") {
				argument = maskURL(argument)
			}
			command = append(command, fmt.Sprintf("%q", argument))
		}
		d.block("mcpServer "+name, "command", strings.Join(command, " "), "env", hideValues(s.Env), "url", d.url(s.URL),
			"headers", hideValues(s.Headers), "timeout", show(s.Timeout), "maxResultBytes", show(s.MaxResultBytes),
			"repeatSafe", show(s.RepeatSafe), "requireUser", show(s.RequireUser))
	}
}

func (d describer) budgets() {
	policy := func(heading string, p *budget.Policy) {
		d.block(heading, "enabled", show(!p.Disabled), "timeZone", p.Zone.String(),
			"holdWait", show(p.HoldWait), "minOutputTokens", show(p.MinOutputTokens))
	}
	policy("budget", &d.Budget.Default)
	for _, name := range names(d.Budget.Tenants) {
		policy("budget of tenant "+name, d.Budget.Tenants[name])
	}
}

func (d describer) keys() {
	if len(d.Auth.Keys) == 0 {
		d.block("auth", "disabled", show(d.Auth.Disabled), "keys", "none: everything belongs to the tenant default")
	}
	allowed := func(list []string) string {
		if list != nil && len(list) == 0 {
			return "none"
		}
		return join(list)
	}
	for _, k := range d.Auth.Keys {
		var expires string
		if !k.ExpiresAt.IsZero() {
			expires = k.ExpiresAt.Format(time.RFC3339)
		}
		d.block("key "+k.Name, "tenant", k.Tenant, "role", string(k.Role), "user", k.User, "plan", k.Plan,
			"agents", allowed(k.Agents), "models", allowed(k.Models), "expiresAt", expires)
	}
}

// asWritten puts ${VAR} back in place of what the variable held.
func (d describer) asWritten(text string) string { return cmp.Or(d.written[text], text) }

func (d describer) url(text string) string { return maskURL(d.asWritten(text)) }

func (d describer) prose(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%q", clip(d.asWritten(text)))
}

var (
	urlLogin = regexp.MustCompile(`(?s)^([^@/]*://)?.*@`)
	urlQuery = regexp.MustCompile(`(?s)([?#]).*`)
	urlPath  = regexp.MustCompile(`(://[^/]*)/.+`)
)

// maskURL hides a login and a query. It works on text, since a broken URL can hold a password too.
func maskURL(text string) string {
	if query := strings.Index(text, "?"); query >= 0 && strings.Contains(text[query:], "@") {
		// Either a password has a ? or the query has an @, and it cannot be told which.
		return hidden
	}
	return urlQuery.ReplaceAllString(urlLogin.ReplaceAllString(text, "${1}"+hidden+"@"), "${1}"+hidden)
}

func hide(secret string) string {
	if secret == "" {
		return ""
	}
	return hidden
}

func hideValues(m map[string]string) string {
	if len(m) == 0 {
		return ""
	}
	return join(names(m)) + " " + hidden
}

func showRates(r budget.Rates) string {
	return fmt.Sprintf("input %s, cachedInput %s, cacheWrite %s, output %s", r.Input, r.CachedInput, r.CacheWrite, r.Output)
}

func show[T any](v T) string { return fmt.Sprint(v) }

func nonZero[T int | int64](n T) string {
	if n == 0 {
		return ""
	}
	return show(n)
}

func join(list []string) string { return strings.Join(list, ", ") }
