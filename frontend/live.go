package frontend

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"assay/backend/service"
	"assay/frontend/view"
)

const (
	// stalledPageTimeout drops a page that has stopped reading. It catches up when it reconnects.
	stalledPageTimeout = 30 * time.Second
	// liveFrameGap paces the page, whose every frame takes CPU time from the engine under test.
	liveFrameGap = 250 * time.Millisecond
)

func livePath(experiment string) string { return "/live?experiment=" + url.QueryEscape(experiment) }

func (s *Server) showLive(w http.ResponseWriter, r *http.Request) error {
	live := view.LiveView{
		Experiment: r.FormValue("experiment"),
		Then:       localPath(r.FormValue("then"), ""),
		Quiet:      s.service.Preference(service.Quiet) != "",
		Devices:    map[string]string{},
	}
	for _, device := range s.service.Machine().Devices {
		live.Devices[device.ID] = device.Name
	}
	return s.render(w, r, view.Live(live))
}

// localPath returns path if a browser would stay in this app on following it.
func localPath(path, otherwise string) string {
	// Parse refuses the control characters that browsers strip.
	if _, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return otherwise
	}
	return path
}

// streamUpdates pulls from the lab at the page's own pace, so a slow page delays nothing but itself.
func (s *Server) streamUpdates(w http.ResponseWriter, r *http.Request) error {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return nil //nolint:nilerr // Upgrade has answered.
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		// The page says nothing, so this returns when it leaves.
		_, _, _ = conn.NextReader()
		cancel()
	}()

	watcher := s.service.WatchQueue()
	defer watcher.Close()
	for {
		update, err := watcher.Next(ctx)
		if err != nil || conn.SetWriteDeadline(time.Now().Add(stalledPageTimeout)) != nil || conn.WriteJSON(update) != nil {
			return nil //nolint:nilerr // The connection is no longer HTTP, and the page reconnects.
		}
		time.Sleep(liveFrameGap)
	}
}

func (s *Server) cancelExperiment(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.service.Cancel(r.FormValue("experiment")); err != nil {
		return err
	}
	notify(w, "Cancelling. What was measured is kept.")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) runNext(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.Move(r.FormValue("experiment"), 1); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
