package tune

import (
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
	// Time says what the budget allows.
	Time string `json:"time,omitempty"`
	// Largest is set if the context is to be found, starting from ContextTokens.
	Largest *Ceiling `json:"largest_context,omitempty"`
	Work    Works    `json:"-"`
}

// Setting is one choice among values, of which exactly one changes nothing.
type Setting struct {
	Name   string  `json:"name"`
	Values []Value `json:"values"`
	// Spread is how much it may be expected to matter, as a share of the speed.
	Spread float64 `json:"spread"`
	// Ordered says that neighbouring values are alike.
	Ordered bool `json:"ordered,omitempty"`
	// Needs is a flag of another setting, without which this one does nothing. Beside Excludes it does nothing.
	Needs    string `json:"needs,omitempty"`
	Excludes string `json:"excludes,omitempty"`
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
	// Lossy says that it changes the model's answers. It must pass the fidelity gate.
	Lossy bool `json:"lossy,omitempty"`
}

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

func (s Setting) sets(flag string) bool {
	return slices.ContainsFunc(s.Values, func(v Value) bool { return slices.Contains(v.Args, flag) })
}

// Combinations is the size of the settings' product.
func (s Space) Combinations() int {
	count := 1
	for _, setting := range s.Settings {
		count *= len(setting.Values)
	}
	return count
}

func (s Space) slotContext() int { return s.ContextTokens / max(s.Purpose.Spec().slots, 1) }

// MostLaunches is as many as a tuning of the space takes, given the time.
func (s Space) MostLaunches() int { return min(mostLaunches, fixedLaunches+s.searchLaunches()) }

// searchLaunches is enough to try each value about three times.
func (s Space) searchLaunches() (count int) {
	for _, setting := range s.Settings {
		count += 3 * (len(setting.Values) - 1)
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

// newSearch knows from the start which builds lack which flags, and which settings need or exclude others.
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
	s.each(func(i, b int, other Value) {
		s.each(func(j, v int, value Value) {
			if slices.ContainsFunc(flags.Split(value.Args), func(f flags.Flag) bool { return slices.Contains(other.Lacks, f.Name) }) {
				search.Forbid(map[int]int{i: b, j: v})
			}
			needs, excludes := s.Settings[j].Needs, s.Settings[j].Excludes
			idle := s.Settings[i].sets(needs) && !slices.Contains(other.Args, needs) || slices.Contains(other.Args, excludes)
			if idle && !value.isDefault() {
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
