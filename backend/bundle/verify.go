package bundle

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

const proves = "Verification proves consistency, not honesty: whoever forges the raw events can make every number agree with them."

// Result is what a verification comes to.
type Result string

// The results.
const (
	// Consistent says that all that could be checked follows from the raw events.
	Consistent Result = "consistent"
	// Inconsistent says that something was changed after the export.
	Inconsistent Result = "inconsistent"
	// FormulasDiffer says that the hashes hold, and numbers differ between two versions of the formulas.
	FormulasDiffer Result = "formulas-differ"
)

// Verification is the account of checking a bundle.
type Verification struct {
	File    string `json:"file"`
	SHA256  string `json:"sha256"`
	OK      bool   `json:"ok"`
	Result  Result `json:"result"`
	Summary string `json:"summary"`
	Proves  string `json:"proves"`
	// PageChecked says that index.html is the very page that this version draws from the raw events.
	PageChecked bool `json:"page_checked"`

	Assay           string `json:"assay"`
	Formulas        int    `json:"formulas"`
	CurrentFormulas int    `json:"current_formulas"`
	Files           int    `json:"files"`
	Runs            int    `json:"runs"`
	Numbers         int    `json:"numbers"`
	Verdicts        int    `json:"verdicts"`

	Mismatches []Finding `json:"mismatches"`
	// FormulaChanges holds differences that another version of the formulas may explain.
	FormulaChanges []Finding `json:"formula_changes"`
	// More counts the findings beyond those listed.
	More      int      `json:"more"`
	Unchecked []string `json:"unchecked"`
}

// Finding is one place where a bundle disagrees with itself.
type Finding struct {
	File       string `json:"file"`
	Place      string `json:"place,omitempty"`
	Problem    string `json:"problem,omitempty"`
	Claimed    string `json:"claimed,omitempty"`
	Recomputed string `json:"recomputed,omitempty"`
}

func (f Finding) String() string {
	where := strings.TrimSuffix(f.File+": "+f.Place, ": ")
	if f.Problem != "" {
		return where + ": " + f.Problem
	}
	return fmt.Sprintf("%s: says %s, but the raw events give %s", where, f.Claimed, f.Recomputed)
}

// maxFindings is for each file, so that one file cannot crowd out the others.
const maxFindings = 50

type checker struct {
	Verification
	manifest Manifest
	// sameBuild says that this very program wrote the bundle, so that not even wording may differ.
	sameBuild bool
	found     map[string]int    // findings, by file
	outdated  int               // values that older formulas state otherwise
	excused   map[string]int    // differences that another build explains, by file
	sums      map[string]string // of the files as they are
}

func newChecker(m Manifest, name, sha string) *checker {
	return &checker{
		manifest: m, sameBuild: m.Assay == thisBuild() && m.Formulas == analysis.Version,
		found: map[string]int{}, excused: map[string]int{}, sums: map[string]string{},
		Verification: Verification{
			File: name, SHA256: sha, Proves: proves, Assay: clip(m.Assay), Formulas: m.Formulas, CurrentFormulas: analysis.Version,
			Runs: len(m.Runs), Mismatches: []Finding{}, FormulaChanges: []Finding{}, Unchecked: []string{},
		},
	}
}

func (c *checker) note(list *[]Finding, f Finding) {
	if c.found[f.File]++; len(*list) > 0 && c.found[f.File] > maxFindings || len(*list) >= 10*maxFindings {
		c.More++
		return
	}
	*list = append(*list, f)
}

// broken notes what no version of the formulas explains.
func (c *checker) broken(file, place, problem string) {
	c.note(&c.Mismatches, Finding{File: file, Place: place, Problem: problem})
}

// differs notes a derived value that is not what the raw events give.
func (c *checker) differs(f Finding) {
	if c.Formulas != c.CurrentFormulas {
		c.note(&c.FormulaChanges, f)
	} else {
		c.note(&c.Mismatches, f)
	}
}

func (c *checker) hashes(a *archive) error {
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		sum, err := a.hash(name)
		if err != nil {
			return err
		}
		c.sums[name] = sum
		switch listed, ok := c.manifest.Files[name]; {
		case name == manifestFile:
		case !ok:
			c.broken(name, "", "the manifest does not list it")
		case !strings.EqualFold(listed, sum):
			c.broken(name, "", "its SHA-256 is not the manifest's: it was changed after the export")
		default:
			c.Files++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.manifest.Files)) {
		c.present(a, name)
	}
	return nil
}

func (c *checker) present(a *archive, name string) bool {
	if a.files[name] == nil && c.found[name] == 0 {
		c.broken(name, "", "it is missing")
	}
	return a.files[name] != nil
}

func (c *checker) recordsPresent(a *archive) bool {
	all := true
	for _, experiment := range c.manifest.Experiments {
		all = c.present(a, experimentPath(experiment.ID, planFile)) && all
	}
	for _, id := range c.manifest.Runs {
		for _, name := range []string{runFile, requestsFile, telemetryFile} {
			all = c.present(a, runPath(id, name)) && all
		}
	}
	if !all {
		c.Unchecked = append(c.Unchecked, "No number was recomputed, because raw records are missing.")
	}
	return all
}

// derived writes each derived file again, and compares it with the bundle's.
func (c *checker) derived(a *archive, set findings.Set) error {
	known := map[string]bool{manifestFile: true, schemaFile: true}
	for _, f := range recordFiles(set) {
		known[f.path] = true
	}
	var texts textCheck
	results := texts.watching(set).Results()
	if err := set.Err(); err != nil {
		return err
	}
	for _, f := range derivedFiles(set, results, c.manifest) {
		if known[f.path] = true; !c.present(a, f.path) || f.path == resultsFile && c.sameResults(f) {
			continue
		}
		claimed, err := a.read(f.path)
		if err != nil {
			return err
		}
		var recomputed bytes.Buffer
		if err := f.write(&recomputed); err != nil {
			return a.malformed("runs/", "its records give no results: "+err.Error())
		}
		c.compareFile(f.path, claimed, recomputed.Bytes())
	}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		switch {
		case known[name] || c.found[name] > 0:
		case c.sameBuild:
			c.broken(name, "", "it belongs to no run or experiment of the manifest")
		case len(c.Unchecked) < maxFindings:
			c.Unchecked = append(c.Unchecked, clip(name)+" is no file that this version knows, so only its hash was checked.")
		}
	}
	c.texts(set, texts)
	return set.Err()
}

func (c *checker) compareFile(name string, claimed, recomputed []byte) {
	switch path.Ext(name) {
	case ".json":
		c.compareParsed(name, claimed, recomputed, parseJSON)
	case ".jsonl":
		c.compareParsed(name, claimed, recomputed, parseLines)
	case ".csv":
		c.compareParsed(name, claimed, recomputed, parseSheet)
	case ".html":
		c.comparePage(claimed, recomputed)
	default:
		if !bytes.Equal(claimed, recomputed) {
			c.broken(name, firstDifference(claimed, recomputed).Place, "it is not the text that "+planFile+" records")
		}
	}
}

// unexplained notes a difference of wording or layout, which is an edit only if this build wrote the bundle.
func (c *checker) unexplained(f Finding) {
	if c.sameBuild {
		c.differs(f)
	} else {
		c.excused[f.File]++
	}
}

func (c *checker) conclude() Verification {
	if c.outdated > 0 {
		c.Unchecked = append(c.Unchecked, c.supersededNote())
	}
	if c.excused[pageFile] > 0 {
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("%s is not the page that this version draws. It may say more or less "+
			"than the data does, and Assay %s, which the manifest names, is not here to ask.", pageFile, c.Assay))
		delete(c.excused, pageFile)
	}
	for _, name := range slices.Sorted(maps.Keys(c.excused)) {
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("%s is worded or laid out otherwise than this version would write it. Assay %s wrote it; only the figures that both versions name were compared.", name, c.Assay))
	}
	switch {
	case len(c.Mismatches) > 0:
		c.Result, c.Summary = Inconsistent, "This bundle is not consistent: it was changed after the export."
	case len(c.FormulaChanges) > 0:
		c.Result, c.Summary = FormulasDiffer, c.formulaSummary()
	default:
		c.OK, c.Result = true, Consistent
		subject := "This bundle is"
		if !c.PageChecked {
			subject = "This bundle's data is"
		}
		c.Summary = fmt.Sprintf("%s consistent: %d files match their hashes, and %d numbers and %d verdicts follow from the raw events of %s.",
			subject, c.Files, c.Numbers, c.Verdicts, format.Count(c.Runs, "run"))
	}
	if c.Result != Inconsistent && !c.PageChecked {
		c.Summary += " Its page was not checked."
	}
	if c.OK && c.outdated > 0 {
		c.Summary += " Some of its sentences and limits, which older formulas wrote, were not checked."
	}
	return c.Verification
}

func (c *checker) formulaSummary() string {
	versions := fmt.Sprintf("The hashes hold, but some numbers differ. The bundle was written with version %d of the formulas, and this Assay has version %d", c.Formulas, c.CurrentFormulas)
	if c.Formulas > c.CurrentFormulas {
		return versions + ": update Assay to check them."
	}
	return versions + ": a formula corrected since may explain them. Importing it gives the corrected numbers."
}
