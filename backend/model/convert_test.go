package model

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/internal/home"
	"assay/internal/testkit"
)

// A wrong row order, pre-tokenizer, template or end token still gives a file that loads.
func TestConvertedStarterChats(t *testing.T) {
	if os.Getenv("ASSAY_TEST_HUB") != "1" {
		t.Skip("it downloads 270 MB; set ASSAY_TEST_HUB=1")
	}
	program, l := testkit.Program(t, "llama-server"), NewLibrary(home.Dir(t.TempDir()))
	quiet := func(string, int64, int64) {}
	for _, name := range starterSources {
		if _, err := l.obtainHubFile(t.Context(), hubFile{starterRepository, name}, quiet); err != nil {
			t.Skipf("the Hub does not serve the weights: %v", err)
		}
	}
	if err := l.convertStarter(t.Context(), quiet); err != nil {
		t.Fatal(err)
	}
	m := mustGet(t, l, StarterRef)
	if m.Quantization != "Q8_0" || m.Parameters != 134_515_008 {
		t.Errorf("got %+v", m)
	}

	ask := startServer(t, program, m.Files[0].Path)
	var split struct{ Tokens []int }
	ask("/tokenize", `{"content": "Hello 12345"}`, &split)
	if len(split.Tokens) != 7 {
		t.Errorf("tokens %v, want a word, a space and five digits", split.Tokens)
	}
	var chat struct {
		Choices []struct {
			Message struct{ Content string }
			Finish  string `json:"finish_reason"`
		}
	}
	ask("/v1/chat/completions", `{"messages": [{"role": "user", "content": "What is the capital of France?"}], "temperature": 0, "max_tokens": 200}`, &chat)
	if len(chat.Choices) != 1 || !strings.Contains(chat.Choices[0].Message.Content, "capital of France is Paris") || chat.Choices[0].Finish != "stop" {
		t.Errorf("the answer is %+v", chat.Choices)
	}
}

func startServer(t *testing.T, program, model string) (ask func(path, body string, answer any)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	_ = listener.Close()
	server := exec.CommandContext(t.Context(), program, "-m", model, "--port", port, "-c", "512", "-t", "1")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	post := func(path, body string) ([]byte, bool) {
		response, err := http.Post("http://127.0.0.1:"+port+path, "application/json", strings.NewReader(body))
		if err != nil {
			return nil, false
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		return answer, err == nil && response.StatusCode == http.StatusOK
	}
	return func(path, body string, answer any) {
		for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
			if raw, ok := post(path, body); ok && json.Unmarshal(raw, answer) == nil {
				return
			}
		}
		t.Fatalf("llama-server never answered %s", path)
	}
}
