package stream

import (
	"slices"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestToolCallsAreJoinedFromTheirPieces(t *testing.T) {
	for name, pieces := range map[string][]string{
		"interleaved": {
			`{"index":0,"id":"a","function":{"name":"ls","arguments":"{\"d\":"}}`, `{"index":1,"id":"b","function":{"name":"cat"}}`,
			`{"index":0,"function":{"arguments":"1}"}}`, `{"index":1,"function":{"arguments":"{}"}}`,
		},
		"all numbered 0": {
			`{"index":0,"id":"a","function":{"name":"ls","arguments":"{\"d\":1}"}}`, `{"index":0,"id":"b","function":{"name":"cat"}}`,
			`{"index":0,"function":{"arguments":"{}"}}`,
		},
		"not numbered": {
			`{"function":{"name":"ls","arguments":"{\"d\":"}}`, `{"function":{"arguments":"1}"}}`, `{"function":{"name":"cat","arguments":"{}"}}`,
		},
	} {
		body := ""
		for _, piece := range pieces {
			body += `data: {"choices":[{"delta":{"tool_calls":[` + piece + "]}}]}\n\n"
		}
		request := readInPieces([]byte(body+"data: [DONE]\n\n"), func() int { return 7 })
		got := lo.Map(request.ToolCalls, func(call record.ToolCall, _ int) string { return call.Function.Name + call.Function.Arguments })
		if !slices.Equal(got, []string{`ls{"d":1}`, "cat{}"}) {
			t.Errorf("%s: %q, %s", name, got, request.Error)
		}
	}
}
