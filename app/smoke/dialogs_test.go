//go:build linux

package smoke

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// answer pastes a path into a file dialog until it closes. Typing would race with GTK's completion.
func (d *desktop) answer(title, path string) {
	d.Helper()
	copying := d.command(testkit.Program(d, "xclip"), "-in", "-selection", "clipboard")
	copying.Stdin = strings.NewReader(path)
	if err := copying.Run(); err != nil {
		d.Fatal(err)
	}
	d.until(title+" is answered", func() bool {
		d.xdotool("key", "ctrl+l", "ctrl+a", "ctrl+v")
		// GTK drops a Return that comes too soon after a change, so the key is repeated before the paste is.
		for range 4 {
			d.xdotool("sleep", "0.3", "key", "Return", "sleep", "0.7")
			if d.focus() != title {
				return true
			}
		}
		return false
	})
}

func TestOpenARecipeAndSaveItElsewhere(t *testing.T) {
	const open, save = "Open a recipe", "Save the recipe"
	assay, d := windowBinary(t), newDesktop(t)
	original := filepath.Join(d.folder, "lab", "mine.toml")
	const source = "# mine\nname = \"Mine\"\n[engine]\nkind = \"llama.cpp\"\nmodel = \"m.gguf\"\n"
	if err := errors.Join(os.Mkdir(filepath.Dir(original), 0o700), os.WriteFile(original, []byte(source), 0o600)); err != nil {
		t.Fatal(err)
	}
	d.openDisplay()
	d.start(assay)
	d.waitForFocus("Assay")

	// A cancelled dialog leaves the page ready for the next.
	d.until("the dialog opens", func() bool {
		if d.focus() == "Assay" {
			d.xdotool("key", "g", "r", "sleep", "1", "key", "alt+o", "sleep", "1")
		}
		return d.focus() == open
	})
	d.waitForFocus("Assay", "Escape")
	d.waitForFocus(open, "alt+o")
	d.answer(open, original)

	d.waitForFocus(save, "alt+s")
	d.answer(save, filepath.Join(d.folder, "copy.toml"))
	d.until("the copy is saved", func() bool { return len(d.read("copy.toml")) > 0 })
	if got, want := string(d.read("copy.toml")), strings.Replace(source, "m.gguf", "~/lab/m.gguf", 1); got != want {
		t.Errorf("the copy is\n%s\nwant\n%s", got, want)
	}
	if string(d.read("lab/mine.toml")) != source {
		t.Error("the original was changed")
	}
}

func TestImportABundleAndCopyItsPost(t *testing.T) {
	const choose = "Select Files" // the webview's own dialog
	assay, d := windowBinary(t), newDesktop(t)
	xclip := testkit.Program(t, "xclip")
	bundle := lo.Must(filepath.Abs("../../backend/bundle/testdata/assay-0.2.0-bench.zip"))
	d.openDisplay()
	d.start(assay)
	d.waitForFocus("Assay")

	d.until("the dialog opens", func() bool {
		if d.focus() == "Assay" {
			d.xdotool("key", "g", "i", "sleep", "1", "key", "alt+o", "sleep", "1")
		}
		return d.focus() == choose
	})
	d.answer(choose, bundle)
	d.until("the bundle is in history", func() bool { return len(d.history(assay)) > 0 })

	post, err := d.command(assay, "report", "last", "--short").Output()
	if err != nil {
		t.Fatal(err)
	}
	d.until("the clipboard holds the short post", func() bool {
		d.xdotool("key", "g", "o", "sleep", "1.5", "key", "alt+l", "sleep", "1.5", "key", "alt+c", "sleep", "1")
		copied, _ := d.command(xclip, "-out", "-selection", "clipboard").Output() // it fails while the clipboard is empty
		return len(copied) > 0 && strings.TrimSpace(string(copied)) == strings.TrimSpace(string(post))
	})
}
