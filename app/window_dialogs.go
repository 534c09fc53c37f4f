//go:build desktop && linux

package app

import (
	"errors"

	"github.com/adrg/xdg"
	"github.com/wailsapp/wails/v2/pkg/runtime"
	"golang.org/x/sys/unix"
)

func (w *window) dialog(show func() (string, error)) (string, error) {
	if !w.inDialog.CompareAndSwap(false, true) {
		return "", errors.New("another dialog is open; answer it first")
	}
	defer w.inDialog.Store(false)
	<-w.ready
	return show()
}

func (w *window) confirmClose() bool {
	answer, _ := w.dialog(func() (string, error) {
		return runtime.MessageDialog(w.wails, runtime.MessageDialogOptions{
			Type:    runtime.QuestionDialog,
			Title:   "Close during a run?",
			Message: "An experiment is running. Cancel it and close Assay?\n\nWhat has been measured is kept, and History can resume the rest.",
		})
	})
	return answer == "Yes"
}

func (w *window) SaveFile(title, defaultName string) (string, error) {
	folder := xdg.UserDirs.Download
	if unix.Access(folder, unix.W_OK|unix.X_OK) != nil {
		folder = ""
	}
	return w.dialog(func() (string, error) {
		return runtime.SaveFileDialog(w.wails, runtime.SaveDialogOptions{Title: title, DefaultDirectory: folder, DefaultFilename: defaultName, CanCreateDirectories: true})
	})
}

func (w *window) OpenFile(title string) (string, error) {
	return w.dialog(func() (string, error) {
		return runtime.OpenFileDialog(w.wails, runtime.OpenDialogOptions{Title: title})
	})
}

func (w *window) OpenFolder(title string) (string, error) {
	return w.dialog(func() (string, error) {
		return runtime.OpenDirectoryDialog(w.wails, runtime.OpenDialogOptions{Title: title})
	})
}

func (w *window) OpenURL(url string) {
	<-w.ready
	go runtime.BrowserOpenURL(w.wails, url) // it can wait until the browser exits
}
