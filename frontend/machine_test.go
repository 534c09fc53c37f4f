package frontend

import (
	"net/http"
	"strings"
	"testing"

	"assay/hardware"
	"assay/internal/testkit/synthetic"
)

func TestMachinePageShowsThisMachine(t *testing.T) {
	startApp(t).get("/machine").expect(t, http.StatusOK, ">cpu</code>", "Memory used", "Read again")
}

func TestMachinePageWithFourSyntheticB70s(t *testing.T) {
	tree := synthetic.FourB70s(t)
	tree.PCIeLink(synthetic.Device("0000:25:00.0"), 32, 4, 16)
	tree.Process(77, "<b>blender", 0, synthetic.XeClient(synthetic.B70s[3], 1, 900, 0, 0))
	machine := hardware.Probe(tree.Root)
	app := startApp(t)
	app.probe = func() (*hardware.Machine, bool) { return machine, true }

	b := app.browse("/machine")
	if cards := b.count(".machine-device"); cards != 5 {
		t.Errorf("the page shows %d devices, want four GPUs and the CPU", cards)
	}
	for selector, texts := range map[string][]string{
		".machine-advice": {synthetic.B70s[1], "link is x4", "wider slot", "<b>blender (process 77"},
		".machine-device": {"Intel Arc Pro B70", "230 W", "x16, 32 GT/s", "unknown", "a rate needs two readings"},
	} {
		shown := b.text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				t.Errorf("%s lacks %q:\n%s", selector, text, shown)
			}
		}
	}
	b.audit("machine")

	b.press("Save a capture")
	again, done, err := hardware.ProbeCapture(b.downloaded("assay-machine*.tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	if len(again.Devices) != 5 {
		t.Errorf("the capture holds %d devices, want 5", len(again.Devices))
	}
}
