package tune

import (
	"context"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
	"assay/internal/flags"
)

// Space is what a tuning from a model alone may change in its control.
type Space struct {
	Purpose       Purpose   `json:"purpose"`
	ContextTokens int       `json:"context_tokens"`
	Settings      []Setting `json:"settings"`
	// Fit is how the model fits the machine, and Notes what is left out of the search, and why.
	Fit   string   `json:"fit,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Proof is the work that fills the context.
	Proof record.Guard `json:"-"`
	// Fuller names a built-in suite that takes the place of the search's suite in a confirmation that can afford it.
	Fuller string `json:"fuller_suite,omitempty"`
}

// Setting is one choice among values, of which exactly one changes nothing.
type Setting struct {
	Name   string  `json:"name"`
	Values []Value `json:"values"`
	// Spread is how much it may be expected to matter, as a share of the speed.
	Spread float64 `json:"spread"`
	// Ordered says that neighbouring values are alike.
	Ordered bool `json:"ordered,omitempty"`
}

// Value is a change to the control.
type Value struct {
	Args       []string `json:"args,omitempty"`
	DraftModel string   `json:"draft_model,omitempty"`
	// Program is another build of the engine, and Lacks the flags of the space that it does not know.
	Program string   `json:"program,omitempty"`
	Lacks   []string `json:"lacks,omitempty"`
	// Memory ranks it among its setting's values by the memory that it takes. The default's is 0.
	Memory int `json:"memory,omitempty"`
	// Lossy says that it changes the model's answers. Only Config.Admit lets such a value in.
	Lossy bool `json:"lossy,omitempty"`
}

// Admit judges what a candidate with lossy values loses against the control.
// The refusal is empty if the loss is allowed.
type Admit func(ctx context.Context, control, candidate record.Arm) (refusal string, err error)

const (
	defaultName  = "default"
	defaultsName = "defaults"
)

func (v Value) isDefault() bool { return len(v.Args) == 0 && v.Program == "" && v.DraftModel == "" }

// String is the value as a user would write it.
func (v Value) String() string {
	if v.isDefault() {
		return defaultName
	}
	return strings.TrimSpace(v.Program + " " + strings.Join(v.Args, " "))
}

// Choices lists a setting's values in words.
func (s Setting) Choices() string {
	var values []string
	for _, value := range s.Values {
		values = append(values, value.String())
	}
	return strings.Join(values, " | ")
}

// Combinations is the size of the settings' product.
func (s Space) Combinations() int {
	count := 1
	for _, setting := range s.Settings {
		count *= len(setting.Values)
	}
	return count
}

// MostLaunches is as many as a tuning of the space takes, given the time.
func (s Space) MostLaunches() int { return min(mostLaunches, fixedLaunches+s.searchLaunches()) }

// searchLaunches is enough to try each value about twice.
func (s Space) searchLaunches() (count int) {
	for _, setting := range s.Settings {
		count += 2 * (len(setting.Values) - 1)
	}
	return count
}

// lossless is the space without the values that change the model's answers.
func (s Space) lossless() Space {
	settings := s.Settings
	s.Settings = nil
	for _, setting := range settings {
		setting.Values = slices.DeleteFunc(slices.Clone(setting.Values), func(v Value) bool { return v.Lossy })
		if len(setting.Values) > 1 {
			s.Settings = append(s.Settings, setting)
		} else {
			s.Notes = append(slices.Clone(s.Notes), "Not tried, since it changes the model's answers: "+setting.Name+".")
		}
	}
	return s
}

// newSearch knows from the start which builds lack which flags.
func (s Space) newSearch() *explore.Search {
	var axes []explore.Axis
	for _, setting := range s.Settings {
		axis := explore.Axis{Default: slices.IndexFunc(setting.Values, Value.isDefault), Spread: setting.Spread, Ordered: setting.Ordered}
		for _, value := range setting.Values {
			axis.Memory = append(axis.Memory, value.Memory)
		}
		axes = append(axes, axis)
	}
	search := explore.New(axes)
	s.each(func(i, b int, build Value) {
		s.each(func(j, v int, value Value) {
			if slices.ContainsFunc(flags.Split(value.Args), func(f flags.Flag) bool { return slices.Contains(build.Lacks, f.Name) }) {
				search.Forbid(map[int]int{i: b, j: v})
			}
		})
	})
	return search
}

func (s Space) each(visit func(setting, index int, value Value)) {
	for i, setting := range s.Settings {
		for j, value := range setting.Values {
			visit(i, j, value)
		}
	}
}

func (s Space) isLossy(at explore.Point) (lossy bool) {
	s.each(func(i, j int, value Value) { lossy = lossy || at[i] == j && value.Lossy })
	return lossy
}

// arm applies a point's values to the control, and is named after them.
func (s Space) arm(control record.Arm, at explore.Point) record.Arm {
	arm := control
	var changes []string
	for i, setting := range s.Settings {
		value := setting.Values[at[i]]
		if value.isDefault() {
			continue
		}
		changes = append(changes, value.String())
		arm.Engine.Args = adapter.For(arm.Engine.Kind).Flags.Merge(arm.Engine.Args, value.Args)
		if value.Program != "" {
			arm.Engine.Command = []string{value.Program}
		}
		if value.DraftModel != "" {
			arm.Engine.DraftModel = value.DraftModel
		}
	}
	if len(changes) > 0 {
		arm.Name = strings.Join(changes, " ")
	}
	return arm
}
