package frontend

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/testkit"
)

func TestAModelIsMeasuredWithOneClick(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "llama-server"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("LLAMA_ARG_THREADS", "1")
	app := startApp(t)
	app.plantStarterModel()
	app.post("/bench", url.Values{"other": {"/no/such.gguf"}, "depth": {"1024"}}).expect(t, 400, "/no/such.gguf")

	b := app.browse("/")
	b.waitText("select[name=model]", "Assay")
	b.waitUntil(`(() => {
		const own = [...document.querySelectorAll("select[name=model] option")].find((option) => option.text.endsWith("Assay"));
		own.selected = true;
		return document.querySelector("select[name=depth]").selectedOptions[0].value = "64";
	})()`)
	b.click("#measure")
	if path := b.waitPath("/bench/"); !strings.HasPrefix(path, "/bench/e-") {
		t.Fatalf("the page is %s", path)
	}
	b.waitText("#bench tbody", "tg128 @ d64")
	b.waitText("#bench", "All its figures")
	b.waitFor(`[data-figure="decode-by-depth"] svg`)
	b.audit("measurement")
}
