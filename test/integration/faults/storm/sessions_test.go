package storm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

// checkSessions compares every transcript with what its clients were told and what the tools did.
func (s *storm) checkSessions() {
	sessions := map[speaker][]*turn{}
	for _, t := range s.history {
		sessions[t.speaker] = append(sessions[t.speaker], t)
	}
	storedCalls := map[order]bool{}
	for who, turns := range sessions {
		s.count("sessions", 1)
		messages := s.transcript(who, int(s.figures["sessions"]))
		for i, m := range messages {
			s.checkTag(who, m.Content)
			if m.Seq != int64(i+1) {
				s.complain("invalid transcript", "message %d of %v has the number %d", i+1, who, m.Seq)
			}
			for _, call := range m.ToolCalls {
				var o order
				_ = json.Unmarshal(call.Arguments, &o) // arguments that a cap cut short never ran
				storedCalls[o] = true
			}
		}
		s.checkTurns(turns, splitTurns(messages))
	}
	for nonce, run := range s.world.runs {
		if !storedCalls[order{run.tag, nonce}] {
			s.complain("tool ran unrecorded", "no transcript has the call %s: %+v", nonce, run)
		}
	}
}

func (s *storm) transcript(who speaker, replica int) (messages []api.Message) {
	via := s.as(who).On(replica)
	rig.Eventually(s.t, "a transcript can be read", func() bool {
		response := via.Get(via.SessionPath() + "/transcript")
		messages = rig.JSON[api.Transcript](response).Messages
		return response.Status == http.StatusOK || response.Status == http.StatusNotFound
	})
	return messages
}

func splitTurns(messages []api.Message) (turns [][]api.Message) {
	for i, m := range messages {
		if i == 0 || m.Role == "user" {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], m)
	}
	return turns
}

func (s *storm) checkTurns(sent []*turn, stored [][]api.Message) {
	place := map[string]int{} // by the user's message
	for i, messages := range stored {
		text := messages[0].Content
		if _, again := place[text]; again {
			s.complain("doubled turn", "%q is stored twice", text)
		}
		place[text] = i
		if !slices.ContainsFunc(sent, func(t *turn) bool { return t.String() == text }) {
			s.complain("mixed sessions", "nobody sent %q to %v", text, sent[0].speaker)
		}
		if err := validate(messages); err != nil {
			s.complain("invalid transcript", "%v: %+v", err, messages)
		}
	}
	for _, t := range sent {
		if t.reply == nil {
			continue
		}
		s.count("turns acknowledged", 1)
		at, found := place[t.String()]
		if !found {
			s.complain("lost turn", "%q was answered, but is not stored; attempts: %q", t, t.attempts)
			continue
		}
		if !matches(*t.reply, stored[at]) {
			s.complain("changed turn", "the client got %+v, but Redis has %+v; attempts: %q", t.reply, stored[at], t.attempts)
		}
		for _, earlier := range sent {
			if earlier.reply != nil && earlier.ended.Before(t.sent) && place[earlier.String()] > at {
				s.complain("turns out of order", "%q ended before %q was sent", earlier, t)
			}
		}
	}
}

// validate checks that a turn is one user's message, then calls that each have their result, then an answer.
func validate(turn []api.Message) error {
	var open []api.ToolCall
	for i, m := range turn {
		last := i == len(turn)-1
		switch {
		case m.TurnID != turn[0].TurnID:
			return fmt.Errorf("message %d is another turn's", m.Seq)
		case i == 0 && m.Role == "user" && !last:
		case m.Role == "tool" && len(open) > 0 && open[0].ID == m.ToolCallID && !last:
			open = open[1:]
		case i > 0 && m.Role == "assistant" && len(open) == 0 && (len(m.ToolCalls) == 0) == last:
			open = m.ToolCalls
		default:
			return fmt.Errorf("message %d is out of place", m.Seq)
		}
	}
	return nil
}

func matches(reply api.ChatResponse, stored []api.Message) bool {
	results := slices.DeleteFunc(slices.Clone(stored), func(m api.Message) bool { return m.Role != "tool" })
	return reply.TurnID == stored[0].TurnID && reply.Answer == stored[len(stored)-1].Content &&
		slices.EqualFunc(reply.ToolTrace, results, func(use api.ToolUse, m api.Message) bool {
			return use.ID == m.ToolCallID && use.Result == m.Content
		})
}
