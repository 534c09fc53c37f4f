package present

import (
	"fmt"
	"slices"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
)

// Section is one titled part of a result. The terminal, the pages and reports
// all show it, and leave it out when it has neither rows nor charts.
type Section struct {
	Title string
	// About explains the columns in a sentence or two.
	About   string
	Table   doc.Table
	Figures []chart.Figure
}

// runSections lays out what a launch has beside its workloads.
var runSections = []func(analysis.Summary) Section{
	levelSection,
	soakSection,
	conversationSection,
}

// outcomeSections lays out what an experiment has beside its comparisons.
var outcomeSections = []func(analysis.Outcome, []analysis.Summary) Section{
	rankingSection,
	qualitySection,
	fidelityByWorkload,
	cycleSection,
	conversationsByArm,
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

// OutcomeSections lays out the parts that an experiment has.
func OutcomeSections(o analysis.Outcome, runs []analysis.Summary) []Section {
	var sections []Section
	for _, lay := range outcomeSections {
		sections = append(sections, lay(o, runs))
	}
	return slices.DeleteFunc(sections, Section.empty)
}

// LaunchSections joins the like tables of many launches, with each launch's name and status.
func LaunchSections(runs []analysis.Summary) []Section {
	return joinSections(runs, func(r run, table doc.Table) doc.Table {
		name := doc.Text{{Text: fmt.Sprintf("%s, wave %d", r.Arm, r.Wave), Link: r.ID}}
		return beside(beside(table, 0, "Launch", name), -1, "Status", status(r))
	})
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
