package engine

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

func TestAServerThatNeverSendsATokenIsGivenUp(t *testing.T) {
	s := start(t, serve(t, record.OpenAI, scripted.New(scripted.Script{TTFT: time.Hour})))
	s.idleLimit, s.silenceLimit = 100*ms, 50*ms
	for range 2 {
		if request := s.Send(t.Context(), question("hi")); !strings.Contains(request.Error, "no first token within") {
			t.Errorf("the request: %+v", request)
		}
	}
}

func TestOtherClientsShowInTheCountsOfAServer(t *testing.T) {
	plays, written := scripted.New(scripted.Script{Tokens: 10}), make(chan int, 1)
	var total int
	s := start(t, serve(t, record.VLLM, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			fmt.Fprintf(w, "vllm:generation_tokens_total{model_name=\"m\"} %d.0\n", total)
			return
		}
		if r.Method == http.MethodPost {
			total += <-written
		}
		plays.ServeHTTP(w, r)
	})))
	// Each answer has 10 tokens. The second is counted late, with the third.
	for i, c := range []struct {
		counted int
		want    record.OtherClients
	}{{10, ""}, {0, ""}, {20, ""}, {40, record.OthersServed}, {10, ""}} {
		written <- c.counted
		if got := answer(t, s, question("hello")).Others; got != c.want {
			t.Errorf("request %d: other clients are %q, want %q", i+1, got, c.want)
		}
	}
	if got := answer(t, start(t, serve(t, record.OpenAI, plays)), question("hello")).Others; got != record.OthersUnknown {
		t.Errorf("without counts, other clients are %q", got)
	}
}

func TestOurOwnHangUpIsNoOtherClient(t *testing.T) {
	w := &trafficWatch{read: func(context.Context) (adapter.Traffic, bool) { return adapter.Traffic{Busy: true}, true }}
	counted := record.Request{PromptTokens: new(5), OutputTokens: new(5)}
	var got []record.OtherClients
	for _, request := range []record.Request{{Overran: true}, counted, counted} {
		w.begin(t.Context())
		got = append(got, w.end(t.Context(), request, 1))
	}
	if fmt.Sprint(got) != "[unknown unknown served]" {
		t.Errorf("other clients: %v", got)
	}
}

func TestAShortCountOfAPromptIsACutOnlyIfNoCacheExplainsIt(t *testing.T) {
	words := func(word string, n int) record.Message {
		return record.Message{Role: record.RoleUser, Content: strings.Repeat(word+" ", n)}
	}
	chat := []record.Message{words("river", 1000), words("hill", 200), words("sea", 10)}
	type turn struct{ read, cached int } // -1 hides the cache
	for name, c := range map[string]struct {
		turns []turn
		want  string
	}{
		"counts all":          {[]turn{{1000, -1}, {1200, -1}, {1210, -1}}, "1000 1200 1210"},
		"counts only the new": {[]turn{{1000, -1}, {200, -1}, {10, -1}}, "1000 new new"},
		"counts both apart":   {[]turn{{1000, 0}, {200, 1000}, {10, 1200}}, "1000 1200 1210"},
		"cuts":                {[]turn{{512, 0}, {512, 0}, {512, 0}}, "cut cut cut"},
		"cuts in silence":     {[]turn{{512, -1}, {512, -1}, {512, -1}}, "cut new cut"},
	} {
		var memory promptMemory
		var got []string
		for i, turn := range c.turns {
			request := record.Request{Prompt: record.Prompt{Messages: chat[:i+1]}, PromptTokens: &turn.read}
			if turn.cached >= 0 {
				request.CachedTokens = &turn.cached
			}
			switch cut := memory.review(&request); {
			case cut:
				got = append(got, "cut")
			case request.CountsNewOnly:
				got = append(got, "new")
			default:
				got = append(got, fmt.Sprint(*request.PromptTokens))
			}
			if repeats := i > 0 && turn.cached < 0; repeats != (request.Repeated > 0.8) {
				t.Errorf("%s: turn %d repeats %.2f of its prompt", name, i+1, request.Repeated)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v, want %s", name, got, c.want)
		}
	}
}

func TestAnAnswerThatReachedALimitDidNotStopByItself(t *testing.T) {
	request := record.Request{Finish: "stop", PromptTokens: new(100), OutputTokens: new(48)}
	for limits, want := range map[[2]int]string{{48, 0}: "length", {64, 148}: "length", {49, 149}: "stop", {}: "stop"} {
		if got := trueFinish(request, limits[0], limits[1]); got != want {
			t.Errorf("under a cap and a context of %v: %s", limits, got)
		}
	}
}
