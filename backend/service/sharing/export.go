package sharing

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/bundle"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/backend/report"
	"assay/internal/fault"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	Bundle       Format = "bundle"
	Markdown     Format = "markdown"
	HTML         Format = "html"
	CSV          Format = "csv"
	JSON         Format = "json"
	LocalMaxxing Format = "localmaxxing"
)

var extensions = map[Format]string{Bundle: ".zip", Markdown: ".md", HTML: ".html", CSV: ".csv", JSON: ".json", LocalMaxxing: ".localmaxxing.json"}

// FormatOf returns the format that is named, or else the one that a file's name suggests.
func FormatOf(name, path string, fallback Format) (Format, error) {
	if name != "" {
		name = strings.ToLower(name)
		format := cmp.Or(map[string]Format{"zip": Bundle, "md": Markdown}[name], Format(name))
		if extensions[format] == "" {
			return "", &fault.Input{Key: "format", Problem: fmt.Sprintf("there is no format %q", name), Fix: "use bundle, markdown, html, csv, json or localmaxxing"}
		}
		return format, nil
	}
	if strings.HasSuffix(path, extensions[LocalMaxxing]) {
		return LocalMaxxing, nil
	}
	return cmp.Or(lo.Invert(extensions)[strings.ToLower(filepath.Ext(path))], fallback), nil
}

// ExportRequest says what to export, and how.
type ExportRequest struct {
	IDs      []string
	Format   Format
	LeaveOut redact.LeaveOut
	Front    report.Front // of a report
	// List is a redaction list that holds for this export beside the saved one: the one that the user is looking at.
	List  string
	HubID string // of a LocalMaxxing submission
	Short bool   // makes a Markdown report a post of a few lines
}

// Export is redacted records, ready to be written.
type Export struct {
	ExportRequest
	Set     findings.Set
	Removed []redact.Removal
	// Files lists what a bundle holds, once it is written.
	Files []bundle.Entry

	verdicts []findings.Comparison // of the experiment that a submitted run belongs to
}

// PrepareExport reads and redacts what a request names.
func (s *Sharer) PrepareExport(request ExportRequest) (*Export, error) {
	redactor, err := redact.ForHome(s.ws.Home, redact.Words(request.List)...)
	if err != nil {
		return nil, err
	}
	selection, err := s.history.Select(request.IDs...)
	if err != nil {
		return nil, err
	}
	if len(selection.RunIDs) == 0 {
		return nil, &fault.Input{Problem: "there is no run to export", Fix: "name runs, or an experiment that has begun; 'assay history' lists them"}
	}
	set, err := s.history.Runs(selection.RunIDs...)
	if err != nil {
		return nil, err
	}
	set.Whole = selection.Whole
	set.Experiments = lo.Filter(selection.Experiments, func(e record.Experiment, _ int) bool {
		return slices.ContainsFunc(set.Runs, func(run record.Run) bool { return run.Experiment == e.ID })
	})
	set = redactor.Set(set, request.LeaveOut)
	if err := set.Err(); err != nil {
		return nil, err
	}
	request.Front = redact.Value(redactor, request.Front)
	if request.Format == LocalMaxxing && len(set.Runs) == 1 {
		whole, err := s.history.Results(set.Runs[0].Experiment)
		if err != nil {
			return nil, err
		}
		return &Export{ExportRequest: request, Set: set, Removed: redactor.Removed(), verdicts: redact.Value(redactor, whole.Comparisons)}, nil
	}
	return &Export{ExportRequest: request, Set: set, Removed: redactor.Removed()}, nil
}

// Write writes the file.
func (e *Export) Write(w io.Writer) error {
	err := e.write(w)
	return cmp.Or(e.Set.Err(), err)
}

func (e *Export) write(w io.Writer) (err error) {
	switch e.Format {
	case Markdown:
		if e.Short {
			return report.Short(w, e.Set)
		}
		return report.Markdown(w, e.Set, e.Front)
	case HTML:
		return report.HTML(w, e.Set, e.Front)
	case CSV:
		return report.CSV(w, func(yield func(analysis.Summary, error) bool) {
			for _, run := range e.Set.Runs {
				if !yield(e.Set.Summary(run), nil) {
					return
				}
			}
		})
	case JSON:
		return report.JSON(w, e.Set.Results())
	case LocalMaxxing:
		return report.Submission(w, e.Set, e.HubID, e.verdicts)
	default:
		e.Files, err = bundle.Write(w, e.Set, e.LeaveOut)
		return err
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name suggests a name for the file.
func (e *Export) Name() string {
	first := e.Set.Runs[0]
	slug := strings.Trim(lo.Substring(notInName.ReplaceAllString(strings.ToLower(first.Name), "-"), 0, 40), "-")
	id := first.ID
	if e.Set.Whole[first.Experiment] && len(e.Set.Runs) > 1 {
		id = first.Experiment
	}
	return cmp.Or(slug, "assay") + "-" + id + extensions[e.Format]
}

// LeaveOut names the parts of a run that an export omits.
type LeaveOut = redact.LeaveOut

// Removal counts one kind of private text that an export replaced.
type Removal = redact.Removal

// RedactionList returns the user's own words that every export removes, one a line.
func (s *Sharer) RedactionList() (string, error) { return redact.ReadList(s.ws.Home) }

// EditRedactionList makes the change from one text of the list to another. What was saved elsewhere meanwhile stays.
func (s *Sharer) EditRedactionList(from, to string) error {
	return redact.EditList(s.ws.Home, from, to)
}

// SaveExport is SaveOutput for an export. A bundle may replace any earlier bundle, which nobody edits by hand.
func (s *Sharer) SaveExport(path string, e *Export) error {
	if e.Format == Bundle && bundle.IsAt(path) {
		return s.ws.SaveFile(path, e.Write)
	}
	return SaveOutput(s.ws.Home, path, e.Write)
}
