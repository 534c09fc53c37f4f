// Package proxy stands between an agent and an engine. It passes bytes on as they come, and shows them to a tap.
package proxy

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"

	"assay/internal/proc"
)

// maxBodyBytes bounds a request, which is held whole.
const maxBodyBytes = 256 << 20

// sender is replaced in tests, which have only one user.
var sender = proc.Sender

// Tap watches the answer to one request. Its methods are called one after another.
type Tap interface {
	// Answered gives the answer's status. It is not called if the engine cannot be reached.
	Answered(status int)
	// Read gives bytes on their way to the agent. Last says that no more follow.
	Read(data []byte, last bool)
	// Close ends the exchange, however it went.
	Close()
}

// New returns a proxy. direct gives a request the engine's address and key, and watch may return a tap for it.
func New(direct func(*http.Request), watch func(path string, body []byte) Tap) http.Handler {
	// No proxy of the environment's may see the agent's text, and a tap cannot read a compressed answer.
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true}
	rewrite := func(r *httputil.ProxyRequest) {
		r.Out.Header.Del("Accept-Encoding")
		direct(r.Out)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fromWebPage(r) {
			http.Error(w, "assay record serves programs on this machine, not web pages", http.StatusForbidden)
			return
		}
		if user, known := sender(r); known && user != os.Geteuid() && user != 0 {
			http.Error(w, "assay record serves only the user who started it", http.StatusForbidden)
			return
		}
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxBodyBytes)+bytes.MinRead))
		if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
			http.Error(w, "assay record cannot read the request: "+err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body.Bytes())), int64(body.Len()), nil
		proxy := httputil.ReverseProxy{
			Rewrite: rewrite, Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, "assay record cannot reach the engine: "+err.Error(), http.StatusBadGateway)
			},
		}
		if tap := watch(r.URL.Path, body.Bytes()); tap != nil {
			defer tap.Close()
			proxy.ModifyResponse = func(answer *http.Response) error {
				tap.Answered(answer.StatusCode)
				answer.Body = tapped{answer.Body, tap}
				return nil
			}
		}
		proxy.ServeHTTP(w, r)
	})
}

// fromWebPage knows a browser by the headers that a page cannot remove, and a rebound name by its host.
func fromWebPage(r *http.Request) bool {
	return r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" || !IsLoopback(r.Host)
}

// IsLoopback reports whether an address, with or without its port, can be reached from this machine alone.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

type tapped struct {
	io.ReadCloser
	tap Tap
}

func (t tapped) Read(buffer []byte) (int, error) {
	n, err := t.ReadCloser.Read(buffer)
	t.tap.Read(buffer[:n], err != nil)
	return n, err
}
