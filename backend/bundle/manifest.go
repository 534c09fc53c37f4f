// Package bundle writes, reads and verifies the zip that carries runs to
// another machine.
//
// A bundle holds raw records, and files derived from them: results, tables
// and a page. Writing and verifying share one derivation, so verifying is
// deriving again and comparing. Everything read from a bundle is untrusted,
// and nothing in one is ever unpacked to disk or run.
package bundle

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"

	"github.com/samber/lo"

	"assay/backend/internal/redact"
	"assay/internal/userfile"
)

const (
	formatName = "assay-bundle"
	// formatVersion rises only when an older Assay would misread a bundle.
	formatVersion = 1
)

const (
	manifestFile    = "manifest.json"
	schemaFile      = "schema.json"
	pageFile        = "index.html"
	resultsFile     = "results.json"
	runsSheet       = "results.csv"
	comparisonSheet = "comparisons.csv"

	planFile   = "experiment.json"
	recipeFile = "recipe.toml"
	suiteFile  = "suite.jsonl"

	runFile       = "run.json"
	requestsFile  = "requests.jsonl"
	telemetryFile = "telemetry.jsonl"
	logFile       = "engine.log"
	diffFile      = "engine.diff"
)

var notInAName = regexp.MustCompile(`[^A-Za-z0-9-]+`)

// attachedFile ends in .txt whatever the file was, so that opening one runs nothing.
func attachedFile(index int, name string) string {
	return fmt.Sprintf("attached/%d-%.60s.txt", index+1, notInAName.ReplaceAllString(name, "_"))
}

func experimentPath(id, file string) string { return "experiments/" + id + "/" + file }
func runPath(id, file string) string        { return "runs/" + id + "/" + file }

// Manifest says what a bundle holds.
type Manifest struct {
	Format      string          `json:"format"`
	Version     int             `json:"version"`
	Formulas    int             `json:"formulas"`
	Assay       string          `json:"assay"` // the build that wrote it
	LeftOut     redact.LeaveOut `json:"left_out"`
	Experiments []listed        `json:"experiments"`
	Runs        []string        `json:"runs"`
	// Files gives the SHA-256 of every other file, by path.
	Files map[string]string `json:"files"`
}

type listed struct {
	ID    string `json:"id"`
	Whole bool   `json:"whole"`
}

var (
	runID        = regexp.MustCompile(`^r-[0-9a-f]{12}$`)
	experimentID = regexp.MustCompile(`^e-[0-9a-f]{12}$`)
)

func (a *archive) manifest() (Manifest, error) {
	if a.files[manifestFile] == nil {
		return Manifest{}, a.refuse("this zip is not an Assay bundle: it has no "+manifestFile, "make one with 'assay export'; unpack another tool's results, or save a workbook as CSV")
	}
	raw, err := a.read(manifestFile)
	if err != nil {
		return Manifest{}, err
	}
	// The version comes first: a newer manifest need not have this one's shape.
	var head struct {
		Format  string
		Version float64
	}
	if json.Unmarshal(raw, &head) == nil && head.Format == formatName && head.Version > formatVersion {
		return Manifest{}, a.refuse(fmt.Sprintf("this bundle is from a newer Assay: it has format %v, and this version reads format %d", head.Version, formatVersion), "update Assay")
	}
	var m Manifest
	if err := json.Unmarshal(raw, &m); err != nil {
		return m, a.malformed(manifestFile, err.Error())
	}
	if m.Format != formatName {
		return m, a.refuse("this zip is not an Assay bundle: its "+manifestFile+" is another program's", "make one with 'assay export'")
	}
	if problem := m.problem(); problem != "" {
		return m, a.malformed(manifestFile, problem)
	}
	return m, nil
}

func (m Manifest) problem() string {
	experiments := lo.Map(m.Experiments, func(e listed, _ int) string { return e.ID })
	if m.Version != formatVersion {
		return fmt.Sprintf("there is no format %d", m.Version)
	}
	if len(m.Runs) == 0 {
		return "it lists no run"
	}
	if id, found := lo.Find(m.Runs, func(id string) bool { return !runID.MatchString(id) }); found {
		return fmt.Sprintf("%.40q is not a run's ID", id)
	}
	if id, found := lo.Find(experiments, func(id string) bool { return !experimentID.MatchString(id) }); found {
		return fmt.Sprintf("%.40q is not an experiment's ID", id)
	}
	if twice := lo.FindDuplicates(append(experiments, m.Runs...)); len(twice) > 0 {
		return "it lists " + twice[0] + " twice"
	}
	for path := range m.Files {
		if !staysInside(path) {
			return fmt.Sprintf("the path %.80q leads outside the bundle", path)
		}
	}
	return ""
}

// IsAt says that the file at path is a bundle, by its manifest alone.
func IsAt(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := userfile.Open(path, MaxBytes)
	if err != nil {
		return false
	}
	defer file.Close()
	a, err := openArchive(path, file, file.Size)
	if err == nil {
		_, err = a.manifest()
	}
	return err == nil
}
