package adapter

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestToolsAndResultsReachEveryKind(t *testing.T) {
	call := record.ToolCall{ID: "c1", Type: "function", Function: record.ToolFunction{Name: "ls", Arguments: `{"dir":"src"}`}}
	prompt := record.Prompt{Tools: `[{"type":"function","function":{"name":"ls"}}]`, Messages: []record.Message{
		{Role: record.RoleUser, Content: "Look."},
		{Role: record.RoleAssistant, ToolCalls: &[]record.ToolCall{call}},
		{Role: record.RoleTool, ToolCallID: "c1", Content: "main.go"},
	}}
	for _, engine := range All {
		server := &Server{Endpoint: lo.Must(ParseEndpoint("127.0.0.1:1")), Launch: Launch{Spec: record.EngineSpec{Kind: engine.Kind}}}
		fields := func(turn int) map[string]any {
			return engine.Chat(server, Call{Prompt: prompt, Turn: turn, Salt: "s"}).Fields
		}
		body, arguments := string(lo.Must(json.Marshal(fields(2)))), `"arguments":"{\"dir\":\"src\"}"`
		if engine.Kind == record.Ollama {
			arguments = `"arguments":{"dir":"src"}`
		}
		for _, part := range []string{`"tools":` + prompt.Tools, arguments, `"tool_call_id":"c1"`, `"content":"main.go"`} {
			if !strings.Contains(body, part) {
				t.Errorf("%s: no %s in %s", engine.Kind, part, body)
			}
		}
		first, second := fields(1), fields(2)
		startsCold := first["cache_prompt"] == false || first["cache_salt"] == "s" || engine.HidesCache
		if !startsCold || second["cache_prompt"] != nil || second["cache_salt"] != first["cache_salt"] {
			t.Errorf("%s: the first turn has %v, and the second %v", engine.Kind, first, second)
		}
	}
}
