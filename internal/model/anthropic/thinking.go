package anthropic

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type thinking struct {
	Type   string `json:"type"`
	Budget int64  `json:"budget_tokens,omitempty"`
}

// version is a model's generation, times ten.
type version int

// The first generations with each feature.
const (
	canThink        version = 37
	enforcesSchemas version = 45
	thinksByEffort  version = 46
	fixedSampling   version = 47
	unknownVersion  version = math.MaxInt // taken to be recent
)

var versionInName = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d))?(?:\D|$)`)

func versionOf(name string) version {
	match := versionInName.FindStringSubmatch(strings.ToLower(name))
	if match == nil {
		return unknownVersion
	}
	n, _ := strconv.Atoi(match[1] + cmp.Or(match[2], "0"))
	return version(n)
}

const minBudget = 1024

var budgets = map[string]int64{"minimal": minBudget, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 32768, "max": 32768}

// think turns thinking on, unless the provider would refuse the request for it.
func (r *request) think(effort string, outputLimit int64) {
	if effort == "" || effort == "none" || r.ToolChoice.Type == "any" || r.ToolChoice.Type == "tool" {
		return
	}
	switch v := versionOf(r.Model); {
	case v >= thinksByEffort:
		if effort == "minimal" {
			effort = "low"
		}
		r.Thinking, r.Output.Effort = thinking{Type: "adaptive"}, effort
	case v >= canThink && outputLimit > minBudget && !r.turnBeganUnthinking():
		// The budget is a part of the output limit; leave half for the answer where there is room.
		budget := min(cmp.Or(budgets[effort], budgets["medium"]), outputLimit/2)
		r.Thinking = thinking{Type: "enabled", Budget: max(budget, minBudget)}
	}
}

// turnBeganUnthinking tells whether this turn's first step, perhaps another provider's, had no thinking.
func (r *request) turnBeganUnthinking() bool {
	first := r.turnStart() + 1
	return first < len(r.Messages) && !slices.ContainsFunc(r.Messages[first].Content, block.isThinking)
}
