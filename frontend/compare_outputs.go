package frontend

import (
	"net/http"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/frontend/view"
	"assay/internal/fault"
)

// showOutputs lists a row's requests, and sets the two outputs of one side by side.
func (s *Server) showOutputs(w http.ResponseWriter, r *http.Request) error {
	c, _, err := s.comparisonOf(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	page := view.Outputs{Result: c.Result, Filter: present.Filter{
		Scope: analysis.Scope(query.Get("scope")), Workload: query.Get("workload"), Level: query.Get("level"),
	}}
	page.Shown, page.Metric = c.Leading(query["show"]...), c.Headline
	if asked := analysis.Metric(query.Get("metric")); asked.Spec().Of != nil {
		page.Metric = asked
	}
	page.Prompts, page.More = present.Prompts(page.Shown, c.Runs, page.Filter)
	if len(page.Prompts) == 0 {
		return &fault.Input{Problem: "no request of this comparison matches", Fix: "go back and choose a row", NotFound: true}
	}
	page.Chosen = lo.FindOrElse(page.Prompts, page.Prompts[0], func(p present.Prompt) bool { return p.Key == query.Get("prompt") })
	for i, answer := range chooseAnswers(page.Chosen, query.Get("left"), query.Get("right")) {
		request, err := s.service.Request(answer.Run.ID, answer.Request.Seq)
		if err != nil {
			return err
		}
		page.Sides = append(page.Sides, view.OutputSide{Field: []string{"left", "right"}[i], Answer: answer, Raw: request})
	}
	return s.render(w, r, view.OutputsPage(page))
}

// chooseAnswers takes the launches that were asked for. Otherwise it takes the
// control's first, and the first of the next arm that wrote something else.
func chooseAnswers(prompt present.Prompt, leftRun, rightRun string) []present.Answer {
	all := slices.Concat(prompt.Answers...)
	of := func(run string) func(present.Answer) bool {
		return func(a present.Answer) bool { return a.Run.ID == run }
	}
	left := lo.FindOrElse(all, all[0], of(leftRun))
	if len(all) == 1 {
		return all
	}
	others := lo.Filter(all, func(a present.Answer, _ int) bool { return a.Arm.Index != left.Arm.Index })
	if len(others) == 0 {
		others = slices.DeleteFunc(slices.Clone(all), of(left.Run.ID))
	}
	right := lo.FindOrElse(others, others[0], func(a present.Answer) bool { return a.Request.OutputSHA256 != left.Request.OutputSHA256 })
	return []present.Answer{left, lo.FindOrElse(all, right, of(rightRun))}
}
