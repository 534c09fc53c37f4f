package app

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/testkit/synthetic"
)

func runProbe(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := execute(t.Context(), nil, &stdout, &stderr, append([]string{"probe", "--home", t.TempDir()}, args...)); status != wantStatus {
		t.Fatalf("probe %v exited %d, want %d: %s", args, status, wantStatus, &stderr)
	}
	return stdout.String()
}

func TestProbeReadsBackItsOwnCapture(t *testing.T) {
	capture := filepath.Join(t.TempDir(), "machine.tar.gz")
	text := runProbe(t, 0, "--root", synthetic.StrixHalo(t).Root, "--capture", capture)
	for _, want := range []string{"AMD Radeon 8060S", "88.5 W (the whole package", "unknown (it has none of its own"} {
		if !strings.Contains(text, want) {
			t.Errorf("the probe lacks %q:\n%s", want, text)
		}
	}
	var document struct{ Devices []map[string]any }
	if err := json.Unmarshal([]byte(runProbe(t, 0, "--root", capture, "--json")), &document); err != nil || len(document.Devices) != 3 {
		t.Fatalf("got %v, %v", document, err)
	}
	npu := document.Devices[1]
	if memory, listed := npu["memory_bytes"]; npu["kind"] != "npu" || npu["pci_id"] != "1022:17f0" || !listed || memory != nil {
		t.Errorf("the NPU is %v", npu)
	}
}

func TestProbeNeverTakesABadRootForThisMachine(t *testing.T) {
	for _, root := range []string{"", t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if text := runProbe(t, exitBadInput, "--root", root); text != "" {
			t.Errorf("--root %q printed %s", root, text)
		}
	}
}
