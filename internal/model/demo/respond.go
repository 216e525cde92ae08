package demo

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

const (
	maxQuote = 200
	// maxCommand bounds the text that the rules are matched against.
	maxCommand = 2000
	hint       = `Try "What is 12 * (3 + 4)?", "what time is it" or "remember that my city is Oslo".`
)

// arguments are those of all the built-in tools.
type arguments struct {
	Expression string `json:"expression,omitempty"`
	Timezone   string `json:"timezone,omitempty"`
	Action     string `json:"action,omitempty"`
	Key        string `json:"key,omitempty"`
	Value      string `json:"value,omitempty"`
}

var (
	remember   = regexp.MustCompile(`(?i)\bremember:?\s+(?:that\s+)?my\s+(.+?)\s+(?:is|are)\s+(.+)`)
	forget     = regexp.MustCompile(`(?i)\bforget\s+my\s+(.+)`)
	recall     = regexp.MustCompile(`(?i)\bwhat(?:\s+is|\s+are|['’]?s)\s+my\s+(.+)`)
	recallAll  = regexp.MustCompile(`(?i)\bwhat\s+do\s+you\s+(?:remember|know)\b`)
	askTime    = regexp.MustCompile(`(?i)\bwhat\s+(?:time|day|date)\b|\b(?:the|current|today['’]s)\s+(?:time|date)\b`)
	zone       = regexp.MustCompile(`\b(?:[A-Z][a-z]+(?:/[A-Za-z_-]+)+|UTC)\b`)
	arithmetic = regexp.MustCompile(`[-(]*\d[\d.() ]*(?:(?:\*\*|[-+*/%^])[-( ]*\d[\d.() ]*)+`)
	symbols    = strings.NewReplacer("×", "*", "÷", "/", "−", "-", " x ", " * ",
		" times ", " * ", " plus ", " + ", " minus ", " - ", " divided by ", " / ")
)

// intent finds the tool that a message asks for, if any.
func intent(text string) (tool string, args arguments) {
	if len(text) > maxCommand {
		return "", args
	}
	text = strings.TrimRight(strings.Join(strings.Fields(text), " "), ".?! ")
	key := func(words string) string { return strings.ReplaceAll(strings.ToLower(words), " ", "_") }
	if m := remember.FindStringSubmatch(text); m != nil {
		return "memory", arguments{Action: "set", Key: key(m[1]), Value: m[2]}
	}
	if m := forget.FindStringSubmatch(text); m != nil {
		return "memory", arguments{Action: "delete", Key: key(m[1])}
	}
	if m := recall.FindStringSubmatch(text); m != nil {
		return "memory", arguments{Action: "get", Key: key(m[1])}
	}
	if recallAll.MatchString(text) {
		return "memory", arguments{Action: "list"}
	}
	if askTime.MatchString(text) {
		return "clock", arguments{Timezone: zone.FindString(text)}
	}
	if sum := arithmetic.FindString(symbols.Replace(text)); sum != "" {
		return "calculator", arguments{Expression: strings.TrimRight(sum, ". (")}
	}
	return "", args
}

// conversation is what the rules look at.
type conversation struct {
	said    []string // the user's messages, oldest first
	memory  bool     // stored memory came with the last of them
	results []string // what tools have returned since
}

func read(messages []model.Message) conversation {
	var c conversation
	names := map[string]string{}
	for i, m := range messages {
		for _, call := range m.ToolCalls {
			names[call.ID] = call.Name
		}
		switch {
		case m.Role == model.User && strings.HasPrefix(m.Content, "<memory>") && i < len(messages)-1:
			c.memory = true
		case m.Role == model.User:
			c.said, c.results = append(c.said, m.Content), nil
		case m.Role == model.Tool && m.IsError:
			c.results = append(c.results, fmt.Sprintf("The %s tool failed: %s", names[m.ToolCallID], excerpt(m.Content)))
		case m.Role == model.Tool:
			c.results = append(c.results, fmt.Sprintf("The %s tool says: %s", names[m.ToolCallID], excerpt(m.Content)))
		}
	}
	return c
}

func respond(req model.Request) model.Message {
	c := read(req.Messages)
	if len(c.results) > 0 {
		return say(req, strings.Join(c.results, " "))
	}
	if len(c.said) == 0 {
		return say(req, hint)
	}
	last := c.said[len(c.said)-1]
	tool, args := intent(last)
	if mayCall(req, tool) {
		encoded, _ := json.Marshal(args) // strings always encode
		id := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", len(req.Messages), req.Bytes(), last))
		return model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{
			{ID: fmt.Sprintf("demo_%x", id[:6]), Name: tool, Arguments: string(encoded)},
		}}
	}
	text := fmt.Sprintf("You said: “%s”.", excerpt(last))
	if tool != "" {
		text += fmt.Sprintf(" That takes the %s tool, which I cannot use here.", tool)
	}
	if c.memory {
		text += " Stored memory came with it."
	}
	if n := len(c.said); n > 1 {
		text += fmt.Sprintf(" I can see %d of your messages; the one before was “%s”.", n, excerpt(c.said[n-2]))
	} else if tool == "" && len(req.Tools) > 0 {
		text += " " + hint
	}
	return say(req, text)
}

func mayCall(req model.Request, tool string) bool {
	choice := req.ToolChoice
	return choice.Mode != model.ToolsOff && (choice.Name == "" || choice.Name == tool) &&
		slices.ContainsFunc(req.Tools, func(t model.ToolSpec) bool { return t.Name == tool })
}

func say(req model.Request, text string) model.Message {
	text = Label + " " + text
	if req.Format != nil {
		encoded, _ := json.Marshal(map[string]string{"answer": text})
		text = string(encoded)
	}
	return model.Message{Role: model.Assistant, Content: text}
}

func excerpt(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxQuote {
		return strings.ToValidUTF8(text[:maxQuote], "") + "…"
	}
	return text
}
