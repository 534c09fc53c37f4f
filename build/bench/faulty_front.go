//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/samber/lo"
)

// With these variables set, this program is a real llama-server behind a front that plants a fault in its chats.
const faultVariable, serverVariable = "BENCH_FAULT", "BENCH_SERVER"

// The faults.
const (
	wrongWords     = "wrong-words"
	crossedAnswers = "crossed"
	runnerUp       = "runner-up"
)

type front struct {
	fault string
	inner *url.URL

	mu    sync.Mutex
	open  []*json.RawMessage // the messages of the chats that are being answered
	words int
}

// serveFront takes llama-server's arguments.
func serveFront(fault string, args []string) error {
	program := os.Getenv(serverVariable)
	at := slices.Index(args, "--port") + 1
	if at == 0 { // it is asked for its help or its devices
		return syscall.Exec(program, append([]string{program}, args...), os.Environ())
	}
	outer, err := net.Listen("tcp", "127.0.0.1:"+args[at])
	if err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	f := &front{fault: fault, inner: &url.URL{Scheme: "http", Host: free.Addr().String()}}
	args[at] = f.inner.Port()
	server := exec.Command(program, args...) // in our process group, so that it ends with us
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	if err := errors.Join(free.Close(), server.Start()); err != nil {
		return err
	}

	go func() { log.Fatal("the server ended: ", server.Wait()) }()

	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(f.inner))
	routes.HandleFunc("POST /v1/chat/completions", f.chat)
	return (&http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}).Serve(outer)
}

func (f *front) chat(w http.ResponseWriter, r *http.Request) {
	var asked map[string]json.RawMessage
	err := json.NewDecoder(r.Body).Decode(&asked)
	if err == nil {
		w.Header().Set("Content-Type", "text/event-stream")
		err = lo.Ternary(f.fault == runnerUp, f.writeWithRunnersUp, f.relay)(w, r, asked)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

var streamedWord = regexp.MustCompile(`"content":" [a-z]+"`)

// relay passes a chat on. It changes every fiftieth word, or answers the chat that has been open longest instead.
func (f *front) relay(w http.ResponseWriter, r *http.Request, asked map[string]json.RawMessage) error {
	own := new(asked["messages"])
	f.mu.Lock()
	if f.open = append(f.open, own); f.fault == crossedAnswers {
		asked["messages"] = *f.open[0]
	}
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.open = lo.Without(f.open, own)
	}()

	body, err := f.post(r.Context(), r.URL.Path, r.Header, asked)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		send(w, "%s\n", streamedWord.ReplaceAllFunc(lines.Bytes(), f.spoil))
	}
	return lines.Err()
}

func (f *front) spoil(word []byte) []byte {
	const every = 50
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.words++; f.fault != wrongWords || f.words%every != 0 {
		return word
	}
	return []byte(`"content":" ` + lo.Ternary(bytes.Contains(word, []byte("green")), "stone", "green") + `"`)
}

// writeWithRunnersUp writes greedily, but takes the second likeliest token at one position in a hundred.
func (f *front) writeWithRunnersUp(w http.ResponseWriter, r *http.Request, asked map[string]json.RawMessage) error {
	const share = 0.01
	type listed struct {
		ID    int
		Token string
	}
	var reply struct {
		Prompt, Content string
		Tokens          []int
		Stop            string `json:"stop_type"`
		Positions       []struct {
			Top []listed `json:"top_logprobs"`
		} `json:"completion_probabilities"`
	}
	ask := func(path string, question any) error {
		body, err := f.post(r.Context(), path, r.Header, question)
		if err != nil {
			return err
		}
		defer body.Close()
		return json.NewDecoder(body).Decode(&reply)
	}
	var most int
	if err := cmp.Or(json.Unmarshal(asked["max_tokens"], &most), ask("/apply-template", asked)); err != nil {
		return err
	}
	if err := ask("/tokenize", map[string]any{"content": reply.Prompt, "add_special": true}); err != nil {
		return err
	}

	tokens, read, finish := slices.Clone(reply.Tokens), len(reply.Tokens), "length"
	for finish == "length" && len(tokens)-read < most {
		slips := rand.Float64() < share
		err := ask("/completion", map[string]any{
			"prompt": tokens, "n_predict": 1, "temperature": 0, "cache_prompt": len(tokens) > read,
			"return_tokens": true, "n_probs": lo.Ternary(slips, 2, 0),
		})
		if err != nil {
			return err
		}
		next := listed{lo.FirstOrEmpty(reply.Tokens), reply.Content}
		if top := lo.FirstOrEmpty(reply.Positions).Top; slips && len(top) > 1 && top[1].Token != "" {
			next = top[1]
		} else if reply.Stop == "eos" {
			finish = "stop"
		}
		tokens = append(tokens, next.ID)
		send(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", lo.Must(json.Marshal(next.Token)))
	}
	send(w, `data: {"choices":[{"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+
		"\n\ndata: [DONE]\n\n", finish, read, len(tokens)-read)
	return nil
}

func (f *front) post(ctx context.Context, path string, header http.Header, question any) (io.ReadCloser, error) {
	body := bytes.NewReader(lo.Must(json.Marshal(question)))
	request := lo.Must(http.NewRequestWithContext(ctx, http.MethodPost, f.inner.JoinPath(path).String(), body))
	request.Header.Set("Authorization", header.Get("Authorization"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return response.Body, nil
}

func send(w http.ResponseWriter, format string, args ...any) {
	fmt.Fprintf(w, format, args...)
	_ = http.NewResponseController(w).Flush() // a client that has left cancels the request
}
