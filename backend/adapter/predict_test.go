package adapter

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestAListThatABuildCannotSendWholeIsStreamed(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(string(lo.Must(io.ReadAll(r.Body))), `"stream":true`) {
			http.Error(w, `{"error":{"message":"invalid UTF-8 byte at index 0: 0xA3"}}`, http.StatusInternalServerError)
			return
		}
		const listed = `[{"id":7,"token":"a","logprob":-0.5},{"id":9,"token":"\ufffd","logprob":-2}]`
		fmt.Fprintf(w, "data: {\"choices\":[{\"logprobs\":{\"content\":[{\"top_logprobs\":%s}]}}]}\n\n", listed)
		fmt.Fprint(w, `data: {"choices":[{"logprobs":null}],"usage":{"prompt_tokens":3}}`, "\n\ndata: [DONE]\n\n")
	}))
	defer engine.Close()
	s := &Server{Endpoint: lo.Must(ParseEndpoint(engine.URL))}
	got, err := llamaPredict(t.Context(), s, Prefix{Tokens: []int{1, 2, 3}, Top: 2})
	if err != nil || !slices.Equal(got.Tokens, []uint32{7, 9}) || got.LogProbs[1] != -2 || got.PromptTokens != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
}
