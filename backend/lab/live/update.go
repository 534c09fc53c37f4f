package live

import (
	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// Update is what changed since a watcher last looked. A watcher's first
// Update holds everything, so a page that reconnects misses nothing.
type Update struct {
	// Queue is whole each time: the running experiment first, then those waiting.
	Queue []Progress `json:"queue"`
	// Runs holds the runs of the running experiment that changed.
	Runs []RunUpdate `json:"runs,omitempty"`
	// Earlier holds the runs that it had behind it when a HomeWatcher first met it.
	Earlier []RunUpdate `json:"earlier,omitempty"`
}

// Progress is how far one experiment is.
type Progress struct {
	Experiment string       `json:"experiment"`
	Name       string       `json:"name"`
	State      record.State `json:"state"`
	Lane       record.Lane  `json:"lane"`
	Arms       []string     `json:"arms"`
	Wave       int          `json:"wave"`
	Waves      int          `json:"waves"`
	// LooksAt lists the waves after which it may stop. With any, Waves, Launches and SecondsLeft are the most.
	LooksAt []int        `json:"looks_at,omitempty"`
	Looks   []LookUpdate `json:"looks,omitempty"`

	// Behind is the experiment that a queued one waits for, if another process holds that.
	Behind string `json:"behind,omitempty"`

	Activity string `json:"activity"` // in words, such as "Downloading model.gguf"
	// BytesDone of BytesTotal is the progress of a download or a hash.
	BytesDone  int64 `json:"bytes_done,omitempty"`
	BytesTotal int64 `json:"bytes_total,omitempty"`

	LaunchesDone int      `json:"launches_done"`
	Launches     int      `json:"launches"`
	Fraction     float64  `json:"fraction"`
	SecondsLeft  *float64 `json:"seconds_left"`
}

// RunUpdate is a run's state, and what it has gained since the last Update.
type RunUpdate struct {
	ID         string   `json:"id"`
	Experiment string   `json:"experiment"`
	Arm        string   `json:"arm"`
	Wave       int      `json:"wave"`
	Slot       int      `json:"slot"`
	Devices    []string `json:"devices"`
	// Pane is equal for runs that follow one another, and differs for those whose engines are up together.
	Pane int `json:"pane"`
	// SharesCPU says that the engine computes on this machine's CPU, where a page's drawing slows it.
	SharesCPU bool `json:"shares_cpu,omitempty"`

	Status analysis.Status `json:"status"`
	Phase  string          `json:"phase"` // loading, warmup, timed, waiting, canary, stopping or done
	Error  string          `json:"error,omitempty"`
	Gates  []analysis.Gate `json:"gates,omitempty"`
	// Limits go with every rate shown for this run.
	Limits       []analysis.Limit `json:"limits,omitempty"`
	RequestsDone int              `json:"requests_done"`
	Planned      int              `json:"planned"`

	Requests []RequestUpdate `json:"requests,omitempty"`
	Samples  []record.Sample `json:"samples,omitempty"`
	Log      string          `json:"log,omitempty"`
}

// RequestUpdate is the new part of one request. Times are milliseconds on the run's clock.
type RequestUpdate struct {
	Seq      int          `json:"seq"`
	Phase    record.Phase `json:"phase"`
	ID       string       `json:"id"`
	Workload string       `json:"workload"`
	HeldOut  bool         `json:"held_out"`
	SentMs   float64      `json:"sent_ms"`

	AtMs   []float64 `json:"at_ms,omitempty"`
	Tokens []int     `json:"tokens,omitempty"` // cumulative, one for each of AtMs
	Text   string    `json:"text,omitempty"`
	// Result is set once, when the request ends.
	Result *analysis.RequestResult `json:"result,omitempty"`
	// Figures comes with Result, and holds the metrics that the live view shows.
	Figures map[analysis.Metric]*float64 `json:"figures,omitempty"`
}

// LookUpdate is one candidate's headline at a planned look.
type LookUpdate struct {
	Waves     int              `json:"waves"`
	Candidate string           `json:"candidate"`
	Metric    string           `json:"metric"` // in words
	ChangePct *float64         `json:"change_pct"`
	CILowPct  *float64         `json:"ci_low_pct"`
	CIHighPct *float64         `json:"ci_high_pct"`
	Verdict   findings.Verdict `json:"verdict"`
}
