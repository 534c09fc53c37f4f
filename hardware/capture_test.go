package hardware

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/fault"
	"assay/internal/testkit/synthetic"
)

// survivesCapture checks that a machine's capture probes as the machine did.
func survivesCapture(t *testing.T, m *Machine) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "machine.tar.gz")
	if err := m.SaveCapture(name); err != nil {
		t.Fatal(err)
	}
	again, done, err := ProbeCapture(name)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	equal(t, "the probe of the capture", reencode(t, again), reencode(t, m))
}

func TestCaptureNamesNoUnitOrProcess(t *testing.T) {
	for _, tree := range []synthetic.Tree{synthetic.FourB70s(t), synthetic.StrixHalo(t)} {
		tree.Write("", files{
			"proc/cpuinfo": "processor\t: 0\nSerial\t\t: SERIAL-BOARD", "proc/sys/kernel/hostname": "SERIAL-HOST", "nvidia-smi.xml": twoGTXs,
		})
		tree.Process(77, "SERIAL-PROCESS", 0, synthetic.XeClient(b70[0], 1, 900, 0, 0))
		var archive bytes.Buffer
		if err := Probe(tree.Root).WriteCapture(&archive); err != nil {
			t.Fatal(err)
		}
		reader, err := gzip.NewReader(&archive)
		if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(reader)
		for _, private := range []string{"SERIAL", "GPU-aaaa", "trainer"} {
			if bytes.Contains(content, []byte(private)) {
				t.Errorf("the capture holds %q", private)
			}
		}
		if !bytes.Contains(content, []byte("GeForce GTX 1070")) {
			t.Error("the capture lacks the NVIDIA cards")
		}
	}
}

func TestCaptureToAFolderOverwritesNothing(t *testing.T) {
	m := Probe(synthetic.StrixHalo(t).Root)
	dir := filepath.Join(t.TempDir(), "capture")
	if err := m.SaveCapture(dir); err != nil {
		t.Fatal(err)
	}
	equal(t, "devices", Probe(dir).Devices, m.Devices)
	if len(fault.Inputs(m.SaveCapture(dir))) == 0 {
		t.Error("a second capture went into the same folder")
	}
}

func TestBadCapturesAreRefused(t *testing.T) {
	archive := func(headers ...tar.Header) []byte {
		var raw bytes.Buffer
		compressed := gzip.NewWriter(&raw)
		writer := tar.NewWriter(compressed)
		for _, header := range headers {
			_ = writer.WriteHeader(&header)
		}
		_ = writer.Close()
		_ = compressed.Close()
		return raw.Bytes()
	}
	outside := t.TempDir()
	tree := synthetic.Empty(t)
	tree.Write("", files{
		"text": "hello", "folder/readme": "hello", "cut": archive(tar.Header{Name: "sys/a"})[:30], "huge": archive(tar.Header{Name: "sys/a", Size: 1 << 40}),
		"climbs": archive(tar.Header{Name: "../escaped"}),
		"linked": archive(tar.Header{Typeflag: tar.TypeSymlink, Name: "sys", Linkname: outside}, tar.Header{Name: "sys/escaped"}),
	})
	for name, want := range map[string]string{
		"absent": "no such file", "text": "no capture", "folder": "neither sys/ nor proc/", "cut": "damaged", "huge": "too large", "climbs": "escapes", "linked": "damaged",
	} {
		_, _, err := ProbeCapture(filepath.Join(tree.Root, name))
		if len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want bad input with %q", name, err, want)
		}
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("an archive wrote %v outside its folder", written)
	}
}
