package hardware

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"assay/internal/fault"
)

// The capture of a machine with 1,024 threads and 16 GPUs is under a tenth of each.
const (
	maxCaptureBytes = 128 << 20
	maxCaptureFiles = 200_000
)

const captureFix = "give a folder that holds sys/ or proc/, a .tar.gz from 'assay probe --capture', or the output of 'nvidia-smi -q -x'"

// WriteCapture writes the files that a probe reads as a .tar.gz, without
// serial numbers, so that the machine can be probed elsewhere.
func (m *Machine) WriteCapture(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	now := time.Now()
	err := m.snapshot().each(func(name string, raw []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(raw)), ModTime: now}); err != nil {
			return err
		}
		_, err := archive.Write(raw)
		return err
	}, func(name, target string) error {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777, ModTime: now})
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

// SaveCapture writes a capture to an archive if the name ends in .tar.gz or
// .tgz, and else to a folder, which must be new or empty.
func (m *Machine) SaveCapture(name string) error {
	var err error
	switch lower := strings.ToLower(name); {
	case strings.HasSuffix(lower, ".tar.gz") || strings.HasSuffix(lower, ".tgz"):
		var archive bytes.Buffer
		if err = m.WriteCapture(&archive); err == nil {
			err = os.WriteFile(name, archive.Bytes(), 0o644)
		}
	case strings.HasSuffix(lower, ".zip") || strings.HasSuffix(lower, ".tar"):
		err = errors.New("a capture is a .tar.gz or a folder")
	default:
		err = m.saveFolder(name)
	}
	if err != nil {
		return &fault.Input{File: name, Problem: "cannot write the capture: " + err.Error(), Fix: "give a new name in a writable folder, such as machine.tar.gz"}
	}
	return nil
}

func (m *Machine) saveFolder(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return errors.New("the folder is not empty")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return m.snapshot().each(folder{root}.write, folder{root}.link)
}

// folder writes nothing outside its root, whatever the names and links.
type folder struct{ root *os.Root }

func (f folder) write(name string, raw []byte) error {
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return f.root.WriteFile(name, raw, 0o644)
}

func (f folder) link(name, target string) error {
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return f.root.Symlink(target, name)
}

// ProbeCapture probes a folder, a .tar.gz or the saved output of nvidia-smi.
// Call done when the Machine is no longer needed. Errors are *fault.Input.
func ProbeCapture(name string) (m *Machine, done func(), err error) {
	dir, done := name, func() {}
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		if dir, err = os.MkdirTemp("", "assay-capture-"); err == nil {
			done = func() { _ = os.RemoveAll(dir) }
			err = unpack(name, dir)
		}
	}
	if err == nil {
		m, err = probeFolder(dir)
	}
	if err != nil {
		done()
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("there is no such file or folder")
		}
		return nil, nil, &fault.Input{File: name, Problem: err.Error(), Fix: captureFix}
	}
	return m, done, nil
}

// probeFolder also looks inside the one folder that people wrap an archive's files in.
func probeFolder(dir string) (*Machine, error) {
	t := tree(dir)
	if t.first("sys", "proc") != "" {
		return Probe(dir), nil
	}
	if nvidia := findNVIDIA(t); nvidia.problem != "" {
		return nil, errors.New("it is no capture: " + nvidia.problem)
	} else if len(nvidia.cards) > 0 {
		return Probe(dir), nil
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 1 && entries[0].IsDir() {
		return probeFolder(filepath.Join(dir, entries[0].Name()))
	}
	if inner := t.first("*/sys", "*/proc"); inner != "" {
		return nil, fmt.Errorf("it holds captures in folders of their own, such as %q", path.Dir(inner))
	}
	return nil, errors.New("it is no capture: it holds neither sys/ nor proc/")
}

func unpack(name, dir string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	input := bufio.NewReader(file)
	if magic, _ := input.Peek(2); string(magic) != "\x1f\x8b" {
		raw, err := io.ReadAll(io.LimitReader(input, maxFileBytes))
		return errors.Join(err, root.WriteFile("nvidia-smi", raw, 0o644))
	}
	compressed, err := gzip.NewReader(input)
	if err == nil {
		err = untar(tar.NewReader(io.LimitReader(compressed, maxCaptureBytes)), folder{root})
	}
	if err != nil {
		return fmt.Errorf("the archive is damaged, or above %d MiB or %d files when unpacked: %w", maxCaptureBytes>>20, maxCaptureFiles, err)
	}
	return nil
}

func untar(archive *tar.Reader, into folder) error {
	left := int64(maxCaptureBytes) // a sparse file is larger than its bytes in the archive
	for range maxCaptureFiles {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if left -= header.Size; left < 0 || header.Size > maxFileBytes {
			return fmt.Errorf("%q is too large", header.Name)
		}
		switch header.Typeflag {
		case tar.TypeReg:
			var raw []byte
			if raw, err = io.ReadAll(archive); err == nil {
				err = into.write(header.Name, raw)
			}
		case tar.TypeSymlink:
			err = into.link(header.Name, header.Linkname)
		}
		if err != nil {
			return err
		}
	}
	return errors.New("too many files")
}
