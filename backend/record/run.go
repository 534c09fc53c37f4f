package record

import "time"

// State is how far an experiment or a run got. Whether a finished run is
// valid is not a fact of its own: package analysis derives it.
type State string

// The states. Only an experiment is ever queued.
const (
	Queued      State = "queued"
	Running     State = "running"
	Finished    State = "finished"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted"
)

// Experiment is one execution of a plan.
type Experiment struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	State   State     `json:"state"`
	Error   string    `json:"error,omitempty"`
	Plan    Plan      `json:"plan"`
	Origin  *Origin   `json:"origin,omitempty"`
}

// Run is one launch of one arm, and the requests sent to it.
type Run struct {
	ID         string `json:"id"`
	Experiment string `json:"experiment"`
	Name       string `json:"name"` // the recipe's
	Arm        string `json:"arm"`
	Control    bool   `json:"control,omitempty"` // of the plan's first arm
	Wave       int    `json:"wave"`              // from 1
	Slot       int    `json:"slot"`              // from 0
	// Setup is equal for runs that were planned alike, whatever their names.
	Setup string `json:"setup,omitempty"`

	Started time.Time     `json:"started"`
	Elapsed time.Duration `json:"elapsed_ns"`
	State   State         `json:"state"`
	Error   string        `json:"error,omitempty"`

	Workload Workload   `json:"workload"`
	Gates    GatePolicy `json:"gates"`
	// Planned is the number of timed requests due; 0 when a duration ends the run.
	Planned   int       `json:"planned"`
	Identity  Identity  `json:"identity"`
	Placement Placement `json:"placement"`
	// Load is the time from launch to healthy; nil when Assay attached.
	Load *time.Duration `json:"load_ns,omitempty"`
	// Turns is nil unless the plan asks for turns by prompt.
	Turns *Turns `json:"turns,omitempty"`
	// Scoring is the arm's fidelity, which a later launch measured.
	Scoring *Scoring `json:"scoring,omitempty"`
	// TextCheck is what a reference made of the arm's answers, after the last wave.
	TextCheck *TextCheck `json:"text_check,omitempty"`
	// LiveView says that a page was watching, which costs the machine something.
	LiveView bool     `json:"live_view"`
	Warnings []string `json:"warnings,omitempty"`
	Limits   []string `json:"limits,omitempty"` // the recipe's own
	// Diff holds the uncommitted changes of the engine's checkout.
	Diff string `json:"diff,omitempty"`

	Requests  []Request `json:"requests,omitempty"`
	Telemetry []Sample  `json:"telemetry,omitempty"`
	Log       string    `json:"log,omitempty"` // the engine's; the middle of a long one is cut

	Origin   *Origin   `json:"origin,omitempty"`
	Imported *Imported `json:"imported,omitempty"`
	Curation Curation  `json:"curation,omitzero"`
}

// Placement is where a launch was meant to run, and where it did.
type Placement struct {
	// AcceleratorAsked says that the recipe's devices or flags ask for a GPU or NPU.
	AcceleratorAsked bool     `json:"accelerator_asked"`
	Wanted           []string `json:"wanted,omitempty"` // device ids
	Landed           []string `json:"landed,omitempty"` // from per-process memory; empty if unknown
	OnCPU            *bool    `json:"on_cpu,omitempty"` // no accelerator holds any of the model
	Evidence         string   `json:"evidence,omitempty"`
	// Split is set where the engine said which devices hold the weights.
	Split *Offload `json:"split,omitempty"`
}

// Offload is how a model's weights are divided among devices.
type Offload struct {
	// Held is the bytes on each accelerator, by the engine's name for it.
	Held map[string]int64 `json:"held"`
	// Bytes is the whole, where the engine counts more than the model's file.
	Bytes     int64 `json:"bytes,omitempty"`
	GPULayers int   `json:"gpu_layers,omitempty"`
	Layers    int   `json:"layers,omitempty"`
	// Partial says that the CPU computes with some of the weights, and Asked that the recipe wants that.
	Partial bool `json:"partial,omitempty"`
	Asked   bool `json:"asked,omitempty"`
}

// Curation is what the user has said about a run since.
type Curation struct {
	Note string   `json:"note,omitempty"`
	Tags []string `json:"tags,omitempty"`
	// Negative and Retracted hold the user's reason.
	Negative  string `json:"negative,omitempty"`
	Retracted string `json:"retracted,omitempty"`
}

// Origin marks what came from a file and was not measured here.
type Origin struct {
	Kind   string `json:"kind"` // "bundle", or the other tool's name
	File   string `json:"file"` // without its folder
	SHA256 string `json:"sha256"`
}

// Imported is another tool's result, under that tool's definitions.
type Imported struct {
	Tool     string            `json:"tool"`
	Version  string            `json:"version,omitempty"`
	Test     string            `json:"test,omitempty"` // such as "tg32 @ d256"
	Figures  []Figure          `json:"figures"`        // the headline first
	Settings map[string]string `json:"settings,omitempty"`
	Caveats  []string          `json:"caveats,omitempty"`

	Completed *int `json:"completed,omitempty"`
	Failed    *int `json:"failed,omitempty"`
}

// Figure is one number of another tool.
type Figure struct {
	Name       string    `json:"name"`
	Unit       string    `json:"unit"`
	Value      *float64  `json:"value"`
	StdDev     *float64  `json:"stddev,omitempty"`
	Samples    []float64 `json:"samples,omitempty"`
	Definition string    `json:"definition"`
}
