package proxy

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/proc"
)

func TestBytesPassAsTheyComeButNotForWebPages(t *testing.T) {
	const body = `{ "b":1,  "a" :2 }`
	firstSeen := make(chan struct{})
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(append(lo.Must(io.ReadAll(r.Body)), '\n'))
		w.(http.Flusher).Flush()
		<-firstSeen
	}))
	defer engine.Close()
	direct := func(r *http.Request) { r.URL.Scheme, r.URL.Host = "http", engine.Listener.Addr().String() }
	server := httptest.NewServer(New(direct, func(string, []byte) Tap { return nil }))
	defer server.Close()
	defer close(firstSeen)
	for name, change := range map[string]func(*http.Request){
		"an agent":       func(r *http.Request) { r.Header.Set("Sec-Fetch-Mode", "cors") }, // as Node's fetch does
		"a page":         func(r *http.Request) { r.Header.Set("Origin", "null") },
		"a page's image": func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		"a rebound name": func(r *http.Request) { r.Host = "example.com" },
	} {
		request := lo.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(body)))
		change(request)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(answer.Body).ReadString('\n')
		lo.Must0(answer.Body.Close())
		if agent := name == "an agent"; agent != (line == body+"\n") || agent == (answer.StatusCode == http.StatusForbidden) {
			t.Errorf("%s got %s: %s", name, answer.Status, line)
		}
	}
}

func TestAnotherUserCannotBorrowTheEnginesKey(t *testing.T) {
	sender = func(*http.Request) (int, bool) { return os.Geteuid() + 1, true }
	defer func() { sender = proc.Sender }()
	handler := New(func(*http.Request) { t.Error("it reached the engine") }, func(string, []byte) Tap { return nil })
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:9", nil))
	if answer.Code != http.StatusForbidden {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}
