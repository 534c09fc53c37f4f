package chart

// armColors is the Okabe-Ito palette, which people with any common colour
// blindness can tell apart. Grey stands in for its black, which a dark page hides.
var armColors = [...]string{"#8B929C", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"}

// NoArm is the index of a series whose place among the arms is not known.
const NoArm = -1

// ArmColor is the colour of the arm at this index of its experiment; the control is 0.
func ArmColor(index int) string {
	if index < 0 {
		return "#5F7FA3"
	}
	return armColors[index%len(armColors)]
}

// Tone is the part that a text or a rule plays, which decides its colour.
type Tone int

// The tones. Colour never carries a meaning alone: a word or a sign goes with it.
const (
	Plain Tone = iota
	Muted
	Faint
	Good
	Bad
)

const (
	goodColor = "#00875F"
	badColor  = "#D0500A"
)

func (t Tone) fill() string {
	switch t {
	case Muted:
		return `fill="currentColor" fill-opacity=".72"`
	case Faint:
		return `fill="currentColor" fill-opacity=".05"`
	case Good:
		return `class="chart-better" fill="` + goodColor + `"`
	case Bad:
		return `class="chart-worse" fill="` + badColor + `"`
	default:
		return `fill="currentColor"`
	}
}

func (t Tone) stroke() string {
	switch t {
	case Faint:
		return `stroke="currentColor" stroke-opacity=".12"`
	case Muted:
		return `stroke="currentColor" stroke-opacity=".5"`
	default:
		return `stroke="currentColor"`
	}
}
