// Package frontend serves Assay's pages, to its own window and to a browser
// alike, on a loopback port that only the holder of a token can use.
package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"assay/backend/service"
	"assay/hardware"
	"assay/internal/fault"
)

// Config is what a Server needs. The caller closes the Service, after the Server.
type Config struct {
	Service *service.Service
	// Listen is a loopback address, a port, or both. By default a free port is taken.
	Listen string
	// Desktop is nil when the pages are for a browser.
	Desktop Desktop
}

// Desktop is what the window can do and a page cannot. An empty path means that the user cancelled.
type Desktop interface {
	SaveFile(title, defaultName string) (path string, err error)
	OpenFile(title string) (path string, err error)
	OpenFolder(title string) (path string, err error)
	OpenURL(url string)
}

// Server is the running app.
type Server struct {
	service *service.Service
	desktop Desktop
	probe   func() (machine *hardware.Machine, fresh bool)

	guard   guard
	mux     *http.ServeMux
	http    *http.Server
	address net.Addr

	lifetime context.Context // ends with Close, and every request's context with it
	stop     context.CancelFunc
	jobs     sync.WaitGroup
}

// Start serves the app until Close.
func Start(config Config) (*Server, error) {
	listener, err := listen(config.Listen)
	if err != nil {
		return nil, err
	}
	s := &Server{
		service: config.Service, desktop: config.Desktop,
		guard: newGuard(), mux: http.NewServeMux(), address: listener.Addr(),
	}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	s.probe = s.service.Probe
	for pattern, answer := range s.routes() {
		s.handle(pattern, answer)
	}
	s.http = &http.Server{
		Handler:           s.guard.protect(s.mux),
		BaseContext:       func(net.Listener) context.Context { return s.lifetime },
		ReadHeaderTimeout: time.Minute,
	}
	s.jobs.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

// URL is the address of the first page. It holds the token: whoever has it can run programs as this user.
func (s *Server) URL() string {
	return fmt.Sprintf("http://%s/?%s=%s", s.address, tokenParameter, s.guard.token)
}

// Close stops serving.
func (s *Server) Close() error {
	s.stop()
	err := s.http.Close()
	s.jobs.Wait()
	return err
}

func listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		if _, err := strconv.Atoi(address); err == nil {
			address = ":" + address
		} else {
			address += ":0"
		}
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, &fault.Input{Problem: fmt.Sprintf("cannot listen on %q: it is not an address", address), Fix: "write it as 127.0.0.1:8080"}
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopbackHost(host) {
		return nil, &fault.Input{
			Problem: fmt.Sprintf("will not listen on %s: whoever reaches Assay can run programs, so it serves loopback only", host),
			Fix:     "listen on 127.0.0.1:8080, and reach it from another machine with: ssh -L 8080:127.0.0.1:8080 HOST",
		}
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, &fault.Input{
			Problem: fmt.Sprintf("cannot listen on %s: %v", net.JoinHostPort(host, port), cmp.Or(errors.Unwrap(err), err)),
			Fix:     "choose another port, or port 0 for a free one",
		}
	}
	return listener, nil
}
