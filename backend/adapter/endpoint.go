package adapter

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

	"assay/backend/internal/stream"
	"assay/internal/fault"
	"assay/internal/secret"
)

const (
	maxReplyBytes = 64 << 20
	// AskTimeout bounds a question that a live server answers at once.
	AskTimeout = 10 * time.Second
)

// control carries all but the timed requests. Like those, it uses no proxy.
var control = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Endpoint is where a server listens.
type Endpoint struct {
	Root *url.URL // below which are /health and the like
	V1   string   // the path from there to the OpenAI API
	// Upstream is where a proxy has the other paths of the engine behind it.
	Upstream string
	Key      string
	Headers  map[string]string
}

// ParseEndpoint takes a base URL as people write it: with or without the
// scheme, /v1, a trailing slash or the whole path of chat completions.
func ParseEndpoint(text string) (Endpoint, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	root, err := url.Parse(text)
	if err != nil || root.Hostname() == "" || root.Scheme != "http" && root.Scheme != "https" {
		return Endpoint{}, &fault.Input{
			Key:     "engine.url",
			Problem: fmt.Sprintf("%q is not the address of a server", secret.MaskText(text)),
			Fix:     "write it like http://127.0.0.1:8080",
		}
	}
	for _, suffix := range []string{"/chat/completions", "/api/chat", "/v1"} {
		root.Path = strings.TrimSuffix(strings.TrimRight(root.Path, "/"), suffix)
	}
	root.RawPath, root.Fragment = "", ""
	return Endpoint{Root: root, V1: "/v1"}, nil
}

// URL is the address of a path below the root.
func (e Endpoint) URL(path string) string {
	u := *e.Root
	if !strings.HasPrefix(path, e.V1+"/") {
		u.Path += e.Upstream
	}
	u.Path += path
	return u.String()
}

// with returns the endpoint with a query parameter on every address.
func (e Endpoint) with(name, value string) Endpoint {
	root := *e.Root
	query := root.Query()
	query.Set(name, value)
	root.RawQuery, e.Root = query.Encode(), &root
	return e
}

func (e Endpoint) String() string { return secret.MaskText(e.Root.String()) }

// Request builds a request with the credentials.
func (e Endpoint) Request(ctx context.Context, method, target string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "assay")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	} else if login := e.Root.User; login != nil {
		password, _ := login.Password()
		request.SetBasicAuth(login.Username(), password)
	}
	for name, value := range e.Headers {
		request.Header.Set(name, value)
	}
	return request, nil
}

// do returns the body of a success, and a *stream.Refusal for any other status.
func (e Endpoint) do(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	request, err := e.Request(ctx, method, e.URL(path), body)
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
		return nil, Refusal(response)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
}

// Refusal reads why a server did not serve a request.
func Refusal(response *http.Response) *stream.Refusal {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 32<<10)) // the status says enough
	refused := stream.ParseRefusal(response.StatusCode, body)
	if target := response.Header.Get("Location"); target != "" {
		refused.Message = "the server redirects to " + secret.MaskText(target) + ": give that as url"
	}
	refused.Message = cmp.Or(refused.Message, http.StatusText(response.StatusCode))
	return refused
}

// get decodes the answer to a quick question into reply, unless that is nil.
func (e Endpoint) get(ctx context.Context, path string, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, AskTimeout)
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
func (e Endpoint) post(ctx context.Context, path string, question, reply any) error {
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

// StatusWithoutKey is the status with which a stranger is refused a path, or 0.
func (e Endpoint) StatusWithoutKey(ctx context.Context, path string) int {
	return Status(Endpoint{Root: e.Root}.get(ctx, path, nil))
}

// Status is the HTTP status of a refusal, or 0.
func Status(err error) int {
	if refused, ok := errors.AsType[*stream.Refusal](err); ok {
		return refused.Status
	}
	return 0
}
