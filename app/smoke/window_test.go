//go:build linux

// Package smoke drives the real window under Xvfb.
package smoke

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"assay/backend/model"
	"assay/internal/testkit"
)

func windowBinary(t *testing.T) string {
	if exec.Command(testkit.Program(t, "pkg-config"), "--exists", "webkit2gtk-4.1").Run() != nil && os.Getenv("ASSAY_REQUIRE_TOOLS") != "1" {
		t.Skip("WebKitGTK is not installed; `make test` installs it")
	}
	return testkit.Build(t, ".", "assay-window", "desktop,production,webkit2_41")
}

type run struct{ ID, Status string }

func (d *desktop) history(assay string) []run {
	var history struct{ Runs []run }
	output, err := d.command(assay, "history", "--json").Output()
	if err = errors.Join(err, json.Unmarshal(output, &history)); err != nil {
		d.Fatalf("history: %v: %s", err, output)
	}
	return history.Runs
}

// startStarter runs the starter recipe from the window, on the tiny model. Its
// second engine never gets healthy, which keeps the experiment going for as long as the test needs.
func (d *desktop) startStarter(assay string) (app *process, enginePID int) {
	engine := fmt.Sprintf(`#!/bin/sh
case "$*" in *--port*) mkdir "$HOME/launched" || { echo $$ >"$HOME/engine.pid"; exec sleep 600; } ;; esac
exec %q "$@"
`, testkit.Program(d, "llama-server"))
	starter := filepath.Join(d.folder, ".local/share/assay/models", strings.TrimPrefix(model.StarterRef, "hf:"))
	err := errors.Join(
		os.WriteFile(filepath.Join(d.folder, "llama-server"), []byte(engine), 0o755),
		os.MkdirAll(filepath.Dir(starter), 0o700),
		os.Symlink(testkit.TinyModel(d), starter))
	if err != nil {
		d.Fatal(err)
	}
	d.openDisplay()
	app = d.start(assay)
	d.waitForFocus("Assay")
	d.until("the starter recipe runs", func() bool { return d.read("launched") != nil }, "alt+r")
	d.until("the second engine starts", func() bool {
		enginePID, _ = strconv.Atoi(strings.TrimSpace(string(d.read("engine.pid"))))
		return enginePID > 0
	})
	return app, enginePID
}

// read returns nil only if there is nothing of that name in the home folder.
func (d *desktop) read(name string) []byte {
	content, err := os.ReadFile(filepath.Join(d.folder, name))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return append([]byte{}, content...)
}

func (d *desktop) expectCancelled(assay string, enginePID int) {
	d.Helper()
	if syscall.Kill(enginePID, 0) == nil {
		d.Error("the engine outlived Assay")
	}
	if runs := d.history(assay); len(runs) != 2 || runs[0].Status != "cancelled" {
		d.Errorf("history has %+v, want a cancelled run after a finished one", runs)
	}
}

// stepTowardsSaving acts on whichever window has the focus, so that a key that came too early is made up for.
func (d *desktop) stepTowardsSaving(target string) {
	switch title := d.focus(); {
	case title == "Assay":
		d.xdotool("key", "g", "h", "sleep", "1.5", "key", "alt+s")
	case strings.HasPrefix(title, "Save "):
		d.answer(title, target)
	default: // the question whether to replace the file has no title
		d.xdotool("key", "alt+r")
	}
	time.Sleep(time.Second)
}

func TestRunSaveAndClose(t *testing.T) {
	assay, d := windowBinary(t), newDesktop(t)
	app, enginePID := d.startStarter(assay)

	d.waitForFocus("Close during a run?", "alt+F4")
	d.waitForFocus("Assay", "alt+n")

	// A second start leaves, and brings the first window back.
	d.xdotool("getactivewindow", "windowminimize", "--sync")
	d.start(assay).expectCleanExit()
	d.waitForFocus("Assay")

	// A webview's own download onto an existing file deletes it and saves nothing.
	target := filepath.Join(d.folder, "runs.csv")
	if err := os.WriteFile(target, []byte("older"), 0o600); err != nil {
		t.Fatal(err)
	}
	finished := d.history(assay)[1].ID
	d.until("the file is replaced", func() bool {
		d.stepTowardsSaving(target)
		return strings.Contains(string(d.read("runs.csv")), finished)
	})

	d.waitForFocus("Assay", "Escape")
	d.waitForFocus("Close during a run?", "alt+F4")
	d.until("the window closes", app.hasExited, "alt+y")
	app.expectCleanExit()
	d.expectCancelled(assay, enginePID)
}

func TestSignalStopsCleanlyEvenBehindADialog(t *testing.T) {
	assay, d := windowBinary(t), newDesktop(t)
	app, enginePID := d.startStarter(assay)
	d.waitForFocus("Close during a run?", "alt+F4")
	if err := app.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	app.expectCleanExit()
	d.expectCancelled(assay, enginePID)

	// Idle, it closes without a question.
	app = d.start(assay)
	d.until("the window closes", app.hasExited, "alt+F4")
	app.expectCleanExit()
}

func TestWithoutAWindowItServes(t *testing.T) {
	for name, test := range map[string]struct {
		binary  func(*testing.T) string
		display string
	}{
		"no display":     {windowBinary, ""},
		"broken display": {windowBinary, "none"},
		"headless build": {func(t *testing.T) string { return testkit.Binary(t) }, "none"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesktop(t)
			d.env = append(d.env, "DISPLAY="+test.display)
			app := d.start(test.binary(t))
			response, err := http.Get(app.readLine())
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Errorf("the printed address answers %s", response.Status)
			}
			_ = app.Process.Signal(syscall.SIGINT)
			app.expectCleanExit()
		})
	}
}
