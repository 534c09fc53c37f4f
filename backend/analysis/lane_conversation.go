package analysis

import (
	"assay/backend/record"
)

var conversationLane = LaneSpec{
	Name: record.Conversation, Label: "Conversation", Headline: Wait, Cache: OnPurpose,
	Hint:     "Chats and coding agents, turn by turn with the caches on: how long you wait.",
	Untested: "Conversations and agents, where the engine's caches decide the wait.",
	Keys:     []string{"context", "take_turns", "concurrency"}, Suite: "conversations",
	// Over the few new tokens of a cached turn, a prefill rate is mostly overhead.
	Uncompared: []Metric{Prefill},

	gates: []func(*evidence) Gate{(*evidence).coldStartGate},
	summarize: func(e *evidence, _ *sensors, s *Summary) {
		s.Conversations = e.timed.conversations(e.run.Identity.Engine)
	},
	Remark: avoidableWait,
}
