//go:build desktop && linux

package app

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
	"github.com/wailsapp/wails/v2/pkg/runtime"

	"assay/backend/service"
	"assay/build"
	"assay/frontend"
)

// showWindow returns when the window is closed or a signal has ended ctx, and the engines are gone.
func (c *cli) showWindow(ctx context.Context) error {
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return fmt.Errorf("%w without a display", errNoWindow)
	}
	w := &window{ready: make(chan struct{})}
	err := c.showPages(ctx, w)
	// Started from a menu, Assay has no terminal on which to say why it cannot start.
	fromMenu := os.Getenv("GIO_LAUNCHED_DESKTOP_FILE")+os.Getenv("DESKTOP_STARTUP_ID")+os.Getenv("XDG_ACTIVATION_TOKEN") != ""
	if err != nil && fromMenu && !w.opened {
		page := `<body style="font: 16px sans-serif; margin: 3em; background: #fff"><h1>Assay cannot start</h1><p style="white-space: pre-wrap">`
		_ = w.run(ctx, page+html.EscapeString(err.Error()), func() bool { return false })
	}
	return err
}

func (c *cli) showPages(ctx context.Context, w *window) error {
	release, err := claimWindow(c.home, w.raise)
	if errors.Is(err, errWindowOpen) {
		c.notef("Assay is already open on %s.", c.home)
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	return c.withServer(frontend.Config{Desktop: w}, func(url string, s *service.Service) error {
		// Under Wails' own scheme, cookies, redirects and websockets do not work, so its one page leaves for the server.
		return w.run(ctx, fmt.Sprintf("<script>location.replace(%q)</script>", url), s.Busy)
	})
}

// softwareDrawing keeps GTK, and the parts of WebKit that its GPU policy does
// not govern, from drawing on the GPU under test. Engines inherit these, and
// read none of them; Mesa's own variables would reach a Vulkan engine.
var softwareDrawing = map[string]string{
	"GDK_GL":                           "disable",
	"WEBKIT_DISABLE_COMPOSITING_MODE":  "1",
	"WEBKIT_DISABLE_DMABUF_RENDERER":   "1",
	"WEBKIT_SKIA_ENABLE_CPU_RENDERING": "1",
}

// window is the Wails window. A process can open only one.
type window struct {
	opened bool
	ready  chan struct{}   // closed once wails is set
	wails  context.Context // what Wails' runtime functions take
	// inDialog allows one dialog at a time: Wails hands an answer to whichever caller waits.
	inDialog atomic.Bool
}

// run shows the page until the window is closed or ctx ends. While busy, closing asks first.
func (w *window) run(ctx context.Context, page string, busy func() bool) error {
	w.opened = true
	for name, value := range softwareDrawing {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	closed := make(chan error, 1)
	go func() {
		defer func() {
			// That is how Wails says that the display cannot be reached.
			if cause := recover(); cause != nil {
				closed <- fmt.Errorf("%w: %v", errNoWindow, cause)
			}
		}()
		closed <- wails.Run(w.options(page, func() bool { return ctx.Err() == nil && busy() }))
	}()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		// An open dialog would keep GTK from quitting, so the window goes with the process.
		return nil
	}
}

func (w *window) options(page string, busy func() bool) *options.App {
	return &options.App{
		Title: "Assay",
		Width: 1360, Height: 860, MinWidth: 1024, MinHeight: 600,
		AssetServer: &assetserver.Options{Handler: http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
			response.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(response, "<!DOCTYPE html>", page)
		})},
		OnStartup: func(ctx context.Context) {
			w.wails = ctx
			close(w.ready)
		},
		OnBeforeClose: func(context.Context) (prevent bool) { return busy() && !w.confirmClose() },
		Linux:         &linux.Options{Icon: build.Icon, ProgramName: "assay", WebviewGpuPolicy: linux.WebviewGpuPolicyNever},
	}
}

func (w *window) raise() {
	<-w.ready
	runtime.WindowUnminimise(w.wails)
}
