package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"assay/backend/engine/internal/stream"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/secret"
)

const (
	maxReplyBytes = 64 << 20
	// askTimeout bounds a question that a live server answers at once.
	askTimeout = 10 * time.Second
)

// control carries all but the timed requests. Like those, it uses no proxy.
var control = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// endpoint is where a server listens.
type endpoint struct {
	root *url.URL // below which are /health and the like
	v1   string   // the path from there to the OpenAI API
	key  string
}

// parseEndpoint takes a base URL as people write it: with or without the
// scheme, /v1, a trailing slash or the whole path of chat completions.
func parseEndpoint(text string) (endpoint, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	root, err := url.Parse(text)
	if err != nil || root.Hostname() == "" || root.Scheme != "http" && root.Scheme != "https" {
		return endpoint{}, &fault.Input{
			Key:     "engine.url",
			Problem: fmt.Sprintf("%q is not the address of a server", secret.MaskText(text)),
			Fix:     "write it like http://127.0.0.1:8080",
		}
	}
	for _, suffix := range []string{"/chat/completions", "/api/chat", "/v1"} {
		root.Path = strings.TrimSuffix(strings.TrimRight(root.Path, "/"), suffix)
	}
	root.RawPath, root.Fragment = "", ""
	return endpoint{root: root, v1: "/v1"}, nil
}

// apiKey is the key that the recipe names, or the one that it gives its own engine.
func apiKey(spec record.EngineSpec) string {
	if spec.APIKeyEnv != "" {
		return strings.TrimSpace(variable(spec, spec.APIKeyEnv))
	}
	if spec.URL != "" {
		return ""
	}
	own := map[record.EngineKind]string{record.LlamaCpp: "LLAMA_API_KEY", record.VLLM: "VLLM_API_KEY", record.Lemonade: "LEMONADE_API_KEY"}
	first, _, _ := strings.Cut(cmp.Or(flagValue(spec.Kind, ownArgs(spec), "--api-key"), variable(spec, own[spec.Kind])), ",")
	return first
}

func (e endpoint) url(path string) string {
	u := *e.root
	u.Path += path
	return u.String()
}

func (e endpoint) String() string { return secret.MaskText(e.root.String()) }

func (e endpoint) request(ctx context.Context, method, target string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "assay")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	} else if login := e.root.User; login != nil {
		password, _ := login.Password()
		request.SetBasicAuth(login.Username(), password)
	}
	return request, nil
}

// do returns the body of a success, and a *stream.Refusal for any other status.
func (e endpoint) do(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	request, err := e.request(ctx, method, e.url(path), body)
	if err != nil {
		return nil, err
	}
	response, err := control.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // without the URL, which may hold a secret
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, refusal(response)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
}

func refusal(response *http.Response) *stream.Refusal {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 32<<10)) // the status says enough
	refused := stream.ParseRefusal(response.StatusCode, body)
	if target := response.Header.Get("Location"); target != "" {
		refused.Message = "the server redirects to " + secret.MaskText(target) + ": give that as url"
	}
	refused.Message = cmp.Or(refused.Message, http.StatusText(response.StatusCode))
	return refused
}

// get decodes the answer to a quick question into reply, unless that is nil.
func (e endpoint) get(ctx context.Context, path string, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	body, err := e.do(ctx, http.MethodGet, path, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it does not answer %s", path)
	}
	if err != nil || reply == nil {
		return err
	}
	return stream.Unmarshal(body, reply)
}

// post is like get, but waits as long as ctx allows.
func (e endpoint) post(ctx context.Context, path string, question, reply any) error {
	encoded, err := json.Marshal(question)
	if err != nil {
		return err
	}
	body, err := e.do(ctx, http.MethodPost, path, bytes.NewReader(encoded))
	if err != nil || reply == nil {
		return err
	}
	return stream.Unmarshal(body, reply)
}

// status is the HTTP status of a refusal, or 0.
func status(err error) int {
	if refused, ok := errors.AsType[*stream.Refusal](err); ok {
		return refused.Status
	}
	return 0
}
