package analysis

import (
	"time"

	"assay/backend/record"
)

// Status is what a run's own facts make of it.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Valid       Status = "valid"
	Diagnostic  Status = "diagnostic"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
)

// Metric is a metric's JSON name.
type Metric string

// The metrics of a request, then those that exist only for a group of them.
const (
	TTFT       Metric = "ttft_ms"
	Decode     Metric = "decode_tok_s"
	DecodeFull Metric = "decode_full_tok_s"
	Wall       Metric = "wall_tok_s"
	Prefill    Metric = "prefill_tok_s"

	Aggregate      Metric = "aggregate_tok_s"
	JoulesPerToken Metric = "joules_per_token"
)

// Stat sums up one metric over the N requests that have it.
type Stat struct {
	// Value is the figure that every result shows and compares: the geometric mean over prompts.
	// Where a run has several levels, it is that of the quoted level.
	Value    *float64 `json:"value"`
	Median   *float64 `json:"median"`
	P10      *float64 `json:"p10"`
	Mean     *float64 `json:"mean"`
	Balanced *float64 `json:"balanced"` // the median of the workloads' medians
	N        int      `json:"n"`
}

// Metrics holds a Stat for each metric.
type Metrics map[Metric]Stat

// Limit says what a number does not establish.
type Limit struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// GateResult is how a gate resolved.
type GateResult string

// The results. Only GateFailed is a violation.
const (
	GatePassed    GateResult = "passed"
	GateFailed    GateResult = "failed"
	GateUnchecked GateResult = "unchecked" // for want of evidence, or by the recipe's choice: diagnostic
	GateWaived    GateResult = "waived"    // excused by the recipe: valid, but never a record
	GatePending   GateResult = "pending"
)

// Gate is one check on a run.
type Gate struct {
	Name   string     `json:"name"`
	Result GateResult `json:"result"`
	Reason string     `json:"reason"`
}

// Summary is every number of one run, with its limits.
type Summary struct {
	ID         string      `json:"id"`
	Experiment string      `json:"experiment"`
	Name       string      `json:"name"`
	Arm        string      `json:"arm"`
	Control    bool        `json:"control,omitempty"` // of its experiment
	Wave       int         `json:"wave"`
	Slot       int         `json:"slot"`
	Lane       record.Lane `json:"lane"`
	Started    time.Time   `json:"started"`
	ElapsedS   float64     `json:"elapsed_s"`
	Status     Status      `json:"status"`
	Error      *string     `json:"error"`

	Headline Metric  `json:"headline"` // the lane's metric
	Metrics  Metrics `json:"metrics"`  // development workloads alone
	Limits   []Limit `json:"limits"`
	Gates    []Gate  `json:"gates"`
	// QuotedAt is the level whose figures stand for a run that has several.
	QuotedAt *record.Level `json:"quoted_at,omitempty"`

	HeldOut   Metrics           `json:"held_out,omitempty"`
	Workloads []WorkloadSummary `json:"workloads,omitempty"`
	Levels    []LevelSummary    `json:"levels,omitempty"`
	Soak      *SoakSummary      `json:"soak,omitempty"`
	Telemetry *TelemetrySummary `json:"telemetry,omitempty"`
	Ceiling   *Ceiling          `json:"ceiling,omitempty"`

	Conversations []ConversationSummary `json:"conversations,omitempty"`
	// Fidelity is its arm's, and only one run of an arm has it.
	Fidelity []Fidelity `json:"fidelity,omitempty"`
	// Parity is the verdict on its arm's text.
	Parity *Parity `json:"parity,omitempty"`

	Lengths        Lengths `json:"lengths,omitzero"`
	Answered       int     `json:"answered"` // timed requests
	FailedRequests int     `json:"failed_requests"`
	// Uncounted is the answers whose chunks had to stand for tokens.
	Uncounted   int      `json:"uncounted,omitempty"`
	LoadMs      *float64 `json:"load_ms"`
	FirstTTFTMs *float64 `json:"first_request_ttft_ms"` // before warm-up
	// EngineDecodeTokS is the median of the engine's own timings, over n-1 intervals.
	EngineDecodeTokS *float64 `json:"engine_decode_tok_s"`
	LiveView         bool     `json:"live_view"`

	Turns    *record.Turns    `json:"turns,omitempty"`
	Workload record.Workload  `json:"workload"`
	Identity record.Identity  `json:"identity"`
	Origin   *record.Origin   `json:"origin,omitempty"`
	Imported *record.Imported `json:"imported,omitempty"`
	Curation record.Curation  `json:"curation,omitzero"`
	Warnings []string         `json:"warnings,omitempty"`

	// Requests holds the timed requests. History leaves out both lists.
	Requests []RequestResult `json:"requests,omitzero"`
	Canaries []RequestResult `json:"canaries,omitzero"`
}

// RequestResult is the numbers of one request.
type RequestResult struct {
	Seq      int          `json:"seq"`
	ID       string       `json:"id"` // the prompt's
	Workload string       `json:"workload"`
	HeldOut  bool         `json:"held_out"`
	Level    record.Level `json:"level,omitzero"`

	PromptTokens *int `json:"prompt_tokens"`
	OutputTokens *int `json:"output_tokens"`
	CachedTokens *int `json:"cached_tokens"`

	TTFTMs         *float64 `json:"ttft_ms"`
	DecodeTokS     *float64 `json:"decode_tok_s"`
	DecodeFullTokS *float64 `json:"decode_full_tok_s"`
	WallTokS       *float64 `json:"wall_tok_s"`
	PrefillTokS    *float64 `json:"prefill_tok_s"`
	JoulesPerToken *float64 `json:"joules_per_token,omitempty"`
	PowerW         *float64 `json:"power_w,omitempty"` // the mean; in the depth lane

	EngineDecodeTokS *float64             `json:"engine_decode_tok_s"`
	Engine           record.EngineTimings `json:"engine,omitzero"`

	Overlap      *float64 `json:"overlap"`
	Correct      *bool    `json:"correct,omitempty"`
	Finish       string   `json:"finish,omitempty"`
	OutputSHA256 string   `json:"output_sha256,omitempty"`
	Error        *string  `json:"error"`
	// Aborted says that the user cancelled it: it has no numbers, and is no fault.
	Aborted bool `json:"aborted,omitempty"`
	Variant int  `json:"variant,omitempty"` // of the prompt

	// Drafted and Accepted are the engine's counts of speculated tokens.
	Drafted, Accepted int `json:"-"`

	// ToolCall is empty unless the suite expects one.
	ToolCall record.CallOutcome `json:"tool_call,omitempty"`
	// TurnResult is nil outside a conversation.
	*TurnResult
}

// WorkloadSummary is one workload's share of a run.
type WorkloadSummary struct {
	Name       string   `json:"name"`
	HeldOut    bool     `json:"held_out"`
	Metrics    Metrics  `json:"metrics"`
	Overlap    *float64 `json:"overlap"`          // 0 to 1
	Acceptance *float64 `json:"draft_acceptance"` // accepted over drafted
	Limits     []Limit  `json:"limits,omitempty"` // those that this workload's requests cause
}

// Percentiles describes a latency's distribution, in milliseconds.
type Percentiles struct {
	P50 *float64 `json:"p50"`
	P90 *float64 `json:"p90"`
	P99 *float64 `json:"p99"`
}

// LevelSummary is one depth, concurrency or arrival rate of a run.
type LevelSummary struct {
	record.Level
	Metrics      Metrics  `json:"metrics"`
	HeldOut      Metrics  `json:"held_out,omitempty"`
	Requests     int      `json:"requests"`
	Failed       int      `json:"failed"`
	PromptTokens *float64 `json:"prompt_tokens"`     // the median, as the engine counted
	Correct      *int     `json:"correct,omitempty"` // requests whose planted facts came back

	AggregateTokS *float64    `json:"aggregate_tok_s"`
	TTFT          Percentiles `json:"ttft_ms"`
	InterToken    Percentiles `json:"inter_token_ms"`
	GoodputTokS   *float64    `json:"goodput_tok_s,omitempty"`
	GoodShare     *float64    `json:"good_share,omitempty"`
	// Reached is the most requests that were generating at once.
	Reached int `json:"reached_concurrency"`
}

// SoakSummary is how a long run held up.
type SoakSummary struct {
	Faults            int          `json:"faults"`
	DriftPct          *float64     `json:"drift_pct"` // of the decode rate, end against start
	MemoryGrowthBytes *float64     `json:"memory_growth_bytes"`
	Windows           []SoakWindow `json:"windows,omitempty"` // a bounded number, for charts
}

// SoakWindow is one stretch of a soak.
type SoakWindow struct {
	AtS         float64  `json:"at_s"`
	DecodeTokS  *float64 `json:"decode_tok_s"`
	MemoryBytes *float64 `json:"memory_bytes"`
	Faults      int      `json:"faults"`
}

// TelemetrySummary covers the time of the timed requests.
type TelemetrySummary struct {
	JoulesPerToken   *float64 `json:"joules_per_token"`
	MeanPowerW       *float64 `json:"mean_power_w"`
	PeakPowerW       *float64 `json:"peak_power_w"`
	PeakMemoryBytes  *uint64  `json:"peak_memory_bytes"`
	PeakTemperatureC *float64 `json:"peak_temperature_c"`
	PowerScope       string   `json:"power_scope,omitempty"`
}

// Ceiling is the decode rate that memory bandwidth allows. It is an estimate.
type Ceiling struct {
	TokS     float64 `json:"estimated_tok_s"`
	SharePct float64 `json:"share_pct"`
}

// Scope is development or held-out.
type Scope string

// The scopes.
const (
	Development Scope = "development"
	HeldOut     Scope = "held-out"
)
