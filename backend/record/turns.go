package record

import "time"

// TurnUnit is how much work an arm does before the next has its turn.
type TurnUnit string

// The units. A plan that names none takes turns by launch.
const (
	ByLaunch TurnUnit = "launch"
	ByPrompt TurnUnit = "prompt"
	// AutoTurns is by prompt where the waiting engines can be shown to be idle, and else by launch.
	AutoTurns TurnUnit = "auto"
)

// Turns is how a run shared the machine, where its plan asks for turns by prompt.
type Turns struct {
	// With names the arms whose engines rested during its turns. None means that it ran alone.
	With []string `json:"with,omitempty"`
	// Fallback says why it ran alone, where that is known.
	Fallback string `json:"fallback,omitempty"`
	// Waited is the part of the run's elapsed time that belonged to others.
	Waited time.Duration `json:"waited_ns,omitempty"`

	// IdleCPUPct is what the resting engines used during its turns, in percent of one core.
	IdleCPUPct *float64 `json:"idle_cpu_pct,omitempty"`
	// OthersDevicePct is the load of all other processes on its accelerators during its turns.
	OthersDevicePct *float64 `json:"others_device_pct,omitempty"`
}

// The loads above which a resting engine does not count as idle. A desktop
// alone keeps a few percent of a GPU busy.
const (
	IdleCPUPct    = 5
	IdleDevicePct = 15
)

// Disturbed says that the resting engines were not shown to be idle.
func (t Turns) Disturbed() bool {
	above := func(load *float64, most float64) bool { return load != nil && *load > most }
	return len(t.With) > 0 && (above(t.IdleCPUPct, IdleCPUPct) || above(t.OthersDevicePct, IdleDevicePct))
}
