package history

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/series"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/fault"
)

// Tried adds to a try what its experiments found, and the latest other try of its build.
func (r *Reader) Tried(try record.Try) (series.Tried, error) {
	tried, err := r.judged(try)
	if err != nil || try.Step {
		return tried, err
	}
	tries, err := r.ws.Store.Tries()
	for _, other := range tries {
		if other.Build.ID != try.Build.ID || other.ID >= try.ID || other.Step {
			continue
		}
		if earlier, gone := r.judged(other); gone == nil && earlier.Complete() {
			tried.Earlier = &earlier
			break
		}
	}
	return tried, err
}

func (r *Reader) judged(try record.Try) (series.Tried, error) {
	tried := series.Tried{Try: try}
	for _, id := range try.Experiments {
		results, err := r.Results(id)
		if err != nil {
			return tried, err
		}
		tried.Outcomes, tried.Runs = append(tried.Outcomes, lo.FirstOrEmpty(results.Experiments)), results.Runs
	}
	return tried, nil
}

// TryByID is Tried for a stored try.
func (r *Reader) TryByID(id string) (series.Tried, error) {
	tries, err := r.ws.Store.Tries()
	if err != nil {
		return series.Tried{}, err
	}
	try, found := lo.Find(tries, func(try record.Try) bool { return fmt.Sprint(try.ID) == id })
	if !found {
		return series.Tried{}, &fault.Input{
			Problem:  fmt.Sprintf("there is no try %q", id),
			Fix:      "the Engines page lists them",
			NotFound: true,
		}
	}
	return r.Tried(try)
}

// RecentTries lists the latest first, without the steps of bisections and those whose runs were deleted.
func (r *Reader) RecentTries(most int) ([]series.Tried, error) {
	tries, err := r.ws.Store.Tries()
	tries = slices.DeleteFunc(tries, func(try record.Try) bool { return try.Step || len(try.Experiments) == 0 })
	return lo.FilterMap(lo.Slice(tries, 0, most), func(try record.Try, _ int) (series.Tried, bool) {
		tried, gone := r.judged(try)
		return tried, gone == nil
	}), err
}

// Chains lists the accepted gains of the kept build of that name; for "", of each.
func (r *Reader) Chains(name string) ([]series.Chain, error) {
	tries, err := r.ws.Store.Tries()
	kept := builds.Store{Home: r.ws.Home}.List()
	chains := lo.Filter(
		series.Chains(tries),
		func(chain series.Chain, _ int) bool { return name == "" || chain.Name == name },
	)
	for i, chain := range chains {
		first, _ := lo.Find(
			kept,
			func(b builds.Build) bool { return b.ID == chain.Links[0].Against.ID && b.Name != chain.Name },
		)
		chains[i].First = first.Name
		for j, link := range chain.Links {
			chain.Links[j], _ = r.judged(link.Try) // one whose runs were deleted stays, without a figure
		}
	}
	return chains, err
}

// TrendsAndChains gives both views of a name, which may be a recipe's or a kept build's.
func (r *Reader) TrendsAndChains(name string) ([]series.Trend, []series.Chain, error) {
	chains, err := r.Chains(name)
	if err != nil {
		return nil, nil, err
	}
	trends, err := r.Trends(name)
	if len(chains) > 0 && isNotFound(err) {
		return []series.Trend{}, chains, nil
	}
	return trends, chains, err
}
