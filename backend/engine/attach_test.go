package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

func start(t *testing.T, l Launch) *Server {
	t.Helper()
	l.Clock = record.StartClock()
	s, err := Start(t.Context(), l)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

func serve(t *testing.T, kind record.EngineKind, handler http.Handler) Launch {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Launch{Spec: record.EngineSpec{Kind: kind, Model: "m", URL: server.URL}}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error = %v, want one with %q", err, part)
		}
	}
}

func answer(t *testing.T, s *Server, call Call) record.Request {
	t.Helper()
	request := s.Send(t.Context(), call)
	if request.Error != "" || request.OutputTokens == nil {
		t.Fatalf("error %q, output tokens %v", request.Error, request.OutputTokens)
	}
	return request
}

// peek returns a request's body and leaves it to be read again.
func peek(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func TestEveryWayToWriteTheURLReachesAServerWithoutHealth(t *testing.T) {
	plays := scripted.New(scripted.Script{})
	mux := http.NewServeMux()
	mux.Handle("/v1/chat/completions", plays)
	mux.HandleFunc("/api/v3/", func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, "/api/v3", "/v1", 1)
		plays.ServeHTTP(w, r)
	})
	l := serve(t, record.OpenAI, mux)
	base := l.Spec.URL
	for _, url := range []string{base, base + "/", base + "/v1", base + "/v1/", base + "/v1/chat/completions", base + "/api/v3", strings.TrimPrefix(base, "http://")} {
		l.Spec.URL = url
		if request := start(t, l).Send(t.Context(), question("hello")); request.Error != "" {
			t.Errorf("%s: %s", url, request.Error)
		}
	}
}

func TestTheKeyComesFromTheEnvironment(t *testing.T) {
	l := serve(t, record.OpenAI, scripted.New(scripted.Script{APIKey: "sk-123456"}))
	_, err := Start(t.Context(), l)
	wantError(t, err, "HTTP 401", "api_key_env")

	l.Spec.APIKeyEnv = "ASSAY_TEST_KEY"
	_, err = Start(t.Context(), l)
	wantError(t, err, "is not set")

	t.Setenv("ASSAY_TEST_KEY", "sk-123456")
	answer(t, start(t, l), question("hello"))
}

func TestHTTPS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is read on Linux only")
	}
	server := httptest.NewTLSServer(scripted.New(scripted.Script{Tokens: 20, Interval: ms}))
	defer server.Close()
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", trusted)
	if request := answer(t, start(t, Launch{Spec: record.EngineSpec{URL: server.URL}}), question("hello")); len(request.Chunks) != 20 {
		t.Errorf("%d chunks, want 20", len(request.Chunks))
	}
}

func TestAServerThatIsLoadingIsAwaited(t *testing.T) {
	plays, asked := scripted.New(scripted.Script{}), new(atomic.Int32)
	answer(t, start(t, serve(t, record.OpenAI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) < 4 {
			http.Error(w, "Loading model", http.StatusServiceUnavailable)
			return
		}
		plays.ServeHTTP(w, r)
	}))), question("hello"))
}

func TestNoServerAtTheURL(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	_, err := Start(t.Context(), Launch{Spec: record.EngineSpec{URL: strings.Replace(gone.URL, "://", "://me:hunter22@", 1)}})
	wantError(t, err, "cannot use the server at http://***@127.0.0.1")
}

func TestARefusedOptionalFieldIsLeftOutAndRecorded(t *testing.T) {
	for _, c := range []struct {
		field, message string
		want           []string
	}{
		{"timings_per_token", "unknown field timings_per_token", []string{"timings_per_token"}},
		{"stream_options", "extra field: stream_options", []string{"stream_options"}},
		{"max_tokens", "use max_completion_tokens instead", []string{"max_tokens"}},
		{"cache_prompt", "bad request", []string{"cache_prompt", "cache_salt", "timings_per_token", "stream_options.continuous_usage_stats"}},
	} {
		plays, refusals := scripted.New(scripted.Script{Tokens: 500}), new(atomic.Int32)
		s := start(t, serve(t, record.OpenAI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(peek(r), `"`+c.field+`"`) {
				refusals.Add(1)
				http.Error(w, c.message, http.StatusBadRequest)
				return
			}
			plays.ServeHTTP(w, r)
		})))
		answer(t, s, question("warm-up"))
		request := answer(t, s, question("timed"))
		if !slices.Equal(s.RejectedFields(), c.want) || refusals.Load() != 1 || *request.OutputTokens != 200 {
			t.Errorf("%s: rejected %v after %d refusals, %d tokens", c.field, s.RejectedFields(), refusals.Load(), *request.OutputTokens)
		}
	}
}

func TestAFailedRequestIsNotSentAgain(t *testing.T) {
	statuses := []int{0, 429, 503, 500, 400, 0}
	s := start(t, serve(t, record.OpenAI, scripted.New(scripted.Script{Status: func(n int) int { return statuses[n-1] }})))
	for _, code := range statuses {
		if request := s.Send(t.Context(), question("hello")); (code == 0) != (request.Error == "") || code != 0 && !strings.Contains(request.Error, fmt.Sprint(code)) {
			t.Errorf("status %d gave the error %q", code, request.Error)
		}
	}
	if rejected := s.RejectedFields(); len(rejected) > 0 {
		t.Errorf("rejected = %v", rejected)
	}
}

func TestCancelKeepsWhatCame(t *testing.T) {
	s := start(t, serve(t, record.OpenAI, scripted.New(scripted.Script{Interval: time.Hour})))
	ctx, cancel := context.WithCancel(t.Context())
	call := question("hello")
	call.OnChunk = func(record.Chunk, []byte) { cancel() }
	if request := s.Send(ctx, call); !request.Aborted || request.Error != "" || len(request.Chunks) != 1 {
		t.Errorf("got %+v", request)
	}
}

// More streams than there are reading threads, so that both kinds of connection serve.
func TestManyStreamsLoseNothing(t *testing.T) {
	const streams = 300
	plays := scripted.New(scripted.Script{Tokens: 20, Interval: ms})
	var arrived sync.WaitGroup
	arrived.Add(streams)
	s := start(t, serve(t, record.OpenAI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			arrived.Done()
			arrived.Wait()
		}
		plays.ServeHTTP(w, r)
	})))
	var all sync.WaitGroup
	for i := range streams {
		all.Go(func() {
			call, live := question(fmt.Sprint(i)), ""
			call.OnChunk = func(_ record.Chunk, text []byte) { live += string(text) }
			if request := s.Send(t.Context(), call); len(request.Chunks) != 20 || request.Output != live || request.Error != "" {
				t.Errorf("stream %d: %d chunks, error %q", i, len(request.Chunks), request.Error)
			}
		})
	}
	all.Wait()
}

func TestIsRemote(t *testing.T) {
	local := serve(t, record.OpenAI, http.NotFoundHandler()).Spec
	if IsRemote(local) || !IsRemote(record.EngineSpec{URL: "http://192.0.2.1:8080"}) || !IsRemote(record.EngineSpec{Command: []string{"ssh", "lab", "llama-server"}}) {
		t.Error("want only the last two to be remote")
	}
}

// replies answers the given paths with JSON, and passes the rest on.
func replies(byPath map[string]string, rest http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if reply, ok := byPath[r.URL.Path]; ok {
			fmt.Fprint(w, reply)
			return
		}
		rest(w, r)
	}
}

func TestKindOpenAIRecognisesVLLM(t *testing.T) {
	plays, answered := scripted.New(scripted.Script{PerChunk: 3}), new(atomic.Int32)
	var salts sync.Map
	s := start(t, serve(t, record.OpenAI, replies(map[string]string{
		"/v1/models": `{"data":[{"id":"m","owned_by":"vllm","root":"org/m","max_model_len":8192}]}`,
		"/version":   `{"version":"0.20.1"}`,
		"/tokenize":  `{"count":42}`,
	}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			fmt.Fprintf(w, "vllm:spec_decode_num_draft_tokens_total{engine=\"0\"} %d.0\nvllm:spec_decode_num_accepted_tokens_total{engine=\"0\"} %d.0\n",
				90*answered.Load(), 60*answered.Load())
			return
		}
		var body struct {
			Salt string `json:"cache_salt"`
		}
		if json.Unmarshal([]byte(peek(r)), &body) == nil {
			if _, used := salts.LoadOrStore(body.Salt, true); used || body.Salt == "" {
				t.Errorf("the salt %q is not fresh", body.Salt)
			}
			answered.Add(1)
		}
		plays.ServeHTTP(w, r)
	})))
	answer(t, s, question("one"))
	request := answer(t, s, question("two"))
	if request.Chunks[0].Tokens != 3 || request.Engine.Drafted == nil || *request.Engine.Drafted != 90 || *request.Engine.Accepted != 60 {
		t.Errorf("first chunk %+v, timings %+v", request.Chunks[0], request.Engine)
	}
	engine, _ := s.Identify(t.Context())
	if engine.Version != "0.20.1" || *engine.ContextTokens != 8192 || engine.Speculation == "" || !engine.Attached || len(engine.Unknown) == 0 {
		t.Errorf("identity = %+v", engine)
	}
	if count, err := s.CountTokens(t.Context(), nil); count != 42 {
		t.Errorf("CountTokens = %d, %v", count, err)
	}
}

func TestLemonadeOnTheNPU(t *testing.T) {
	loaded := make(chan string, 1)
	l := serve(t, record.Lemonade, replies(map[string]string{
		"/api/v1/health":      `{"version":"11.7.0","all_models_loaded":[{"model_name":"m","device":"npu","recipe":"flm","recipe_options":{"ctx_size":4096}}]}`,
		"/api/v1/models/gone": `{"downloaded":false}`,
		"/api/v1/chat/completions": ": ping\n\n" + word(1) + word(2) + stopEvent +
			data(`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prefill_duration_ttft":0.25,"decoding_speed_tps":31.5}}`) + doneEvent,
	}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/load" {
			http.NotFound(w, r)
			return
		}
		loaded <- peek(r)
		fmt.Fprint(w, `{"status":"success"}`)
	}))
	l.Spec.URL += "/api/v1" // as its manual writes it
	l.Spec.Options = map[string]any{"flm_args": "--pmode turbo"}
	s := start(t, l)
	if order := <-loaded; order != `{"flm_args":"--pmode turbo","model_name":"m"}` {
		t.Errorf("the order to load was %s", order)
	}
	request := answer(t, s, question("hello"))
	wantNear(t, "its prefill time", request.Engine.PromptMs, 250)
	wantNear(t, "its rate", request.Engine.ReportedTokS, 31.5)
	engine, _ := s.Identify(t.Context())
	if placement := s.Placement(t.Context()); !placement.AcceleratorAsked || *placement.OnCPU || engine.Backend != "flm" || *engine.Slots != 1 || engine.Version != "11.7.0" {
		t.Errorf("placement %+v, identity %+v", placement, engine)
	}
	if _, err := s.CountTokens(t.Context(), nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("CountTokens: %v", err)
	}

	l.Spec.Model = "gone"
	_, err := Start(t.Context(), l)
	wantError(t, err, "lemonade pull gone")
}

func TestAnAliasThatTheServerListsIsNoOtherModel(t *testing.T) {
	for asked, mixedUp := range map[string]bool{"fast": false, "slow": true} {
		l := serve(t, record.OpenAI, replies(map[string]string{
			"/v1/models":           `{"data":[{"id":"slow"},{"id":"pocket-1b","aliases":["fast"]}]}`,
			"/v1/chat/completions": withField(word(1), `"model":"pocket-1b"`) + ending(1)[0].text,
		}, http.NotFound))
		l.Spec.Model = asked
		if other := answer(t, start(t, l), question("hello")).OtherModel; (other != nil) != mixedUp {
			t.Errorf("%s: %+v", asked, other)
		}
	}
}

func TestAGatewayGetsItsHeadersFromVariables(t *testing.T) {
	plays := scripted.New(scripted.Script{})
	l := serve(t, record.OpenAI, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Team") != "lab-seven" {
			t.Errorf("%s came without the header", r.URL.Path)
		}
		if strings.Contains(peek(r), "refuse") {
			http.Error(w, "lab-seven may not", http.StatusTooManyRequests)
			return
		}
		plays.ServeHTTP(w, r)
	}))
	l.Spec.HeadersEnv = map[string]string{"X-Team": "ASSAY_TEST_TEAM"}
	_, err := Start(t.Context(), l)
	wantError(t, err, "X-Team is not set")

	t.Setenv("ASSAY_TEST_TEAM", "lab-seven")
	s := start(t, l)
	answer(t, s, question("hello"))
	if request := s.Send(t.Context(), question("refuse")); !strings.Contains(request.Error, "*** may not") {
		t.Errorf("the header's value is not masked in %q", request.Error)
	}
}
