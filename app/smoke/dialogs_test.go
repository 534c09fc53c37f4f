//go:build linux

package smoke

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// answer types a path into a file dialog until it closes.
func (d *desktop) answer(title, path string) {
	d.Helper()
	d.until(title+" is answered", func() bool {
		if d.focus() != title {
			return true
		}
		d.xdotool("key", "ctrl+l", "ctrl+a", "type", path)
		d.xdotool("sleep", "0.5", "key", "Return")
		time.Sleep(time.Second)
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
