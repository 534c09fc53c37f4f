package scoring

import (
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/userfile"
)

const (
	// method rises when windows or lists change, which outdates every kept reference.
	method = 2
	// mostKept bounds the folder: a reference takes about 5 kB a position.
	mostKept = 16
)

// Basis is equal for one job on references that predict alike. Known is
// false where the files are not known well enough to rely on that later.
func (j Job) Basis(of record.Identity) (hash string, known bool) {
	engine, sum := of.Engine, sha256.New()
	libraries := lo.Map(engine.Libraries, func(file record.File, _ int) string { return file.SHA256 })
	devices := lo.Map(of.Devices, func(d record.Device, _ int) []any { return []any{d.Name, d.DriverVersion} })
	_ = json.NewEncoder(sum).Encode([]any{ // these came from JSON
		method, j, of.Model.SHA256, of.Model.Name, devices, engine.Kind, engine.Version, engine.Binary.SHA256, libraries,
		engine.Args, engine.Env, engine.Options, engine.Process,
	})
	return hex.EncodeToString(sum.Sum(nil)), of.Model.SHA256 != "" && engine.Binary.SHA256 != "" && !engine.Attached
}

// Shelf is the folder that keeps references' predictions, by their basis.
type Shelf string

// Take is false for a reference that is not there, or is damaged.
func (s Shelf) Take(basis string) (reference Reference, found bool) {
	path := filepath.Join(string(s), basis)
	file, err := os.Open(path)
	if err != nil {
		return reference, false
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&reference) != nil || !reference.whole() {
		return Reference{}, false
	}
	_ = os.Chtimes(path, time.Now(), time.Now()) // at worst it is dropped sooner
	return reference, true
}

func (r Reference) whole() bool {
	return slices.EqualFunc(r.Windows, r.Predictions, func(w Window, all []record.Prediction) bool {
		return len(all) == w.Scored && lo.EveryBy(all, func(p record.Prediction) bool {
			return len(p.Tokens) == len(p.LogProbs)
		})
	})
}

// Put keeps a reference, and drops those that have gone unused the longest.
func (s Shelf) Put(basis string, reference Reference) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	err := userfile.Write(filepath.Join(string(s), basis), func(w io.Writer) error {
		return gob.NewEncoder(w).Encode(reference)
	})
	entries, _ := os.ReadDir(string(s))
	var kept []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range lo.Drop(kept, mostKept) {
		_ = os.Remove(filepath.Join(string(s), old.Name())) // the next Put tries again
	}
	return err
}
