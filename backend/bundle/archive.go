package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"path"
	"strings"
	"unicode"

	"assay/internal/fault"
	"assay/internal/format"
)

// MaxBytes is the size of the largest bundle.
const MaxBytes = 512 << 20

const (
	maxUnpacked  = 2 << 30
	maxFiles     = 200_000
	maxDirectory = 32 << 20

	// Reading may take this much memory, by the estimate of weight: a base,
	// and a multiple of the zip's size that real records stay well below.
	baseWeight    = 192 << 20
	weightPerByte = 400
	maxWeight     = 4 << 30
)

func budgetFor(zipBytes int64) int64 { return min(baseWeight+weightPerByte*zipBytes, maxWeight) }

// archive is a zip whose paths and sizes have been checked.
type archive struct {
	name   string
	files  map[string]*zip.File
	budget int64
}

// IsZip says whether a file begins as a zip does.
func IsZip(r io.ReaderAt) bool {
	head, _ := io.ReadAll(io.NewSectionReader(r, 0, 512)) // what cannot be read is no zip
	return http.DetectContentType(head) == "application/zip"
}

func openArchive(name string, r io.ReaderAt, size int64) (*archive, error) {
	a := &archive{name: name, files: map[string]*zip.File{}}
	if size > MaxBytes {
		return nil, a.tooLarge("it is over " + format.Bytes(MaxBytes))
	}
	a.budget = budgetFor(size)
	// The zip package keeps the whole directory in memory, however long.
	metered := &meteredReader{r, maxDirectory}
	directory, err := zip.NewReader(metered, size)
	switch {
	case errors.Is(err, errOverLimit) || err == nil && len(directory.File) > maxFiles:
		return nil, a.tooLarge(fmt.Sprintf("it has over %d files", maxFiles))
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, a.unreadable(r)
	}
	metered.left = math.MaxInt64
	return a, a.index(directory.File)
}

func (a *archive) index(files []*zip.File) error {
	root := rootFolder(files)
	room := uint64(min(a.budget, maxUnpacked))
	for _, file := range files {
		name := strings.TrimPrefix(file.Name, "./")
		if name == "" {
			continue
		}
		if !staysInside(strings.TrimSuffix(name, "/")) || file.Mode()&fs.ModeSymlink != 0 {
			return a.refuse(fmt.Sprintf("the path %.80q leads outside the bundle", file.Name), "do not unpack it; ask for a bundle as 'assay export' wrote it")
		}
		if file.UncompressedSize64 > room {
			return a.tooLarge("unpacked, it is over " + format.Bytes(min(a.budget, maxUnpacked)))
		}
		room -= file.UncompressedSize64
		if strings.HasSuffix(name, "/") || strings.HasPrefix(name, "__MACOSX/") || path.Base(name) == ".DS_Store" {
			continue
		}
		name = strings.TrimPrefix(name, root)
		if a.files[name] != nil {
			return a.malformed(name, "the zip holds it twice")
		}
		a.files[name] = file
	}
	return nil
}

// rootFolder finds the folder that a bundle gains when someone unpacks it and zips it again.
func rootFolder(files []*zip.File) string {
	root := ""
	for _, file := range files {
		folder, name := path.Split(strings.TrimPrefix(file.Name, "./"))
		if name == manifestFile && folder == "" {
			return ""
		}
		if name == manifestFile && strings.Count(folder, "/") == 1 {
			root = folder
		}
	}
	return root
}

func staysInside(name string) bool {
	return fs.ValidPath(name) && !strings.ContainsAny(name, `\:`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// charge weighs a file and charges the budget for decoding it, so that one over the budget is never held.
func (a *archive) charge(name string) (scale weigher, err error) {
	if err := a.copy(name, &scale); err != nil {
		return scale, err
	}
	if a.budget -= scale.weight(name); a.budget < 0 {
		return scale, a.tooLarge("unpacked, " + name + " would need more memory than any real bundle of this size")
	}
	return scale, nil
}

// read returns a file's bytes, and charges the budget for decoding them.
func (a *archive) read(name string) ([]byte, error) {
	scale, err := a.charge(name)
	if err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, scale.bytes))
	err = a.copy(name, content)
	return content.Bytes(), err
}

// hash returns a file's SHA-256.
func (a *archive) hash(name string) (string, error) {
	sum := sha256.New()
	err := a.copy(name, sum)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// copy relies on the zip package to fail a file that outgrows its stated size.
func (a *archive) copy(name string, w io.Writer) error {
	file, err := a.files[name].Open()
	if err == nil {
		_, err = io.Copy(w, file)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return a.damaged(name, err)
	}
	return nil
}

func (a *archive) damaged(name string, err error) error {
	return a.refuse(fmt.Sprintf("the bundle is damaged: %s: %v", name, err), "copy or download it again")
}

// weigher estimates the memory that a file takes once decoded: "[{},{},{}]"
// packs to almost nothing, and each "{}" becomes a whole record.
type weigher struct{ bytes, openings, commas, lines int64 }

func (w *weigher) Write(p []byte) (int, error) {
	count := func(marks string) (n int64) {
		for i := range len(marks) {
			n += int64(bytes.Count(p, []byte(marks[i:i+1])))
		}
		return n
	}
	w.bytes += int64(len(p))
	w.openings += count("{[<")
	w.commas += count(",")
	w.lines += count("\n")
	return len(p), nil
}

func (w *weigher) weight(name string) int64 {
	const record, element = 512, 32
	switch path.Ext(name) {
	case ".log", ".toml":
		return 2 * w.bytes
	case ".jsonl":
		return w.bytes + record*w.lines + element*(w.openings+w.commas)
	case ".html":
		return 4*w.bytes + element*w.openings
	default:
		// In an array of records, "null," makes one as well as "{}," does.
		return 2*w.bytes + record*(w.openings+w.commas)
	}
}

var errOverLimit = errors.New("over the limit")

type meteredReader struct {
	from io.ReaderAt
	left int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errOverLimit
	}
	return m.from.ReadAt(p, offset)
}

func (a *archive) refuse(problem, fix string) error {
	return &fault.Input{File: a.name, Problem: problem, Fix: fix}
}

func (a *archive) malformed(file, problem string) error {
	return a.refuse(fmt.Sprintf("%s in this bundle is malformed: %.300s", file, problem), "ask for the bundle as 'assay export' wrote it")
}

func (a *archive) tooLarge(how string) error {
	return a.refuse("the bundle is too large: "+how, "export fewer runs at a time")
}

func (a *archive) unreadable(r io.ReaderAt) error {
	if IsZip(r) {
		return a.refuse("the bundle is cut short or damaged: the end of the zip is missing", "copy or download it again")
	}
	return a.refuse("this is not a bundle: it is not a zip file", "name a file that 'assay export' wrote")
}
