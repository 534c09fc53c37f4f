package present

import (
	"slices"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
)

// Section is a table with its charts, which launches of a lane have beside their workloads.
// Like sections of many launches are joined into one.
type Section struct {
	Title string
	// About explains the columns in a sentence or two.
	About   string
	Table   doc.Table
	Figures []chart.Figure
}

func (s Section) block() doc.Block {
	return doc.Group{doc.Titled(s.Title, s.About, s.Table), doc.Charts(s.Figures)}
}

// runSections lays out what a launch has beside its workloads.
var runSections = []func(analysis.Summary) Section{
	levelSection,
	soakSection,
	conversationSection,
}

func (s Section) empty() bool {
	return len(s.Table.Rows) == 0 && len(drawn(slices.Clone(s.Figures))) == 0
}

// RunSections lays out the parts that one launch has.
func RunSections(r analysis.Summary) []Section {
	var sections []Section
	for _, lay := range runSections {
		sections = append(sections, lay(r))
	}
	return slices.DeleteFunc(sections, Section.empty)
}

func joinSections(runs []run, label func(run, doc.Table) doc.Table) []Section {
	var sections []Section
	tables := map[string][]doc.Table{}
	for _, r := range runs {
		for _, section := range RunSections(r) {
			if len(section.Table.Rows) == 0 {
				continue
			}
			if tables[section.Title] == nil {
				sections = append(sections, Section{Title: section.Title, About: section.About})
			}
			tables[section.Title] = append(tables[section.Title], label(r, section.Table))
		}
	}
	for i := range sections {
		sections[i].Table = stack(tables[sections[i].Title]...)
	}
	return sections
}

// RunFigures draws a launch's lane and its sections, in the colour of the arm at that index.
func RunFigures(r analysis.Summary, arm int) []chart.Figure {
	figures := LaneFigures(r, arm)
	for _, section := range RunSections(r) {
		figures = append(figures, section.Figures...)
	}
	return drawn(figures)
}
