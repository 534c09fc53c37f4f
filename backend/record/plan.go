package record

// Plan is a recipe with its defaults filled in and its sweep expanded.
// It is all that is needed to run an experiment, or to resume one.
type Plan struct {
	Name     string            `json:"name"`
	Question string            `json:"question,omitempty"`
	Notes    string            `json:"notes,omitempty"`
	Tags     []string          `json:"tags,omitempty"`
	Pins     map[string]string `json:"pins,omitempty"` // the user's own, such as a patch's commit
	// Limits are the author's own sentences on what the numbers do not establish.
	Limits   []string     `json:"limits,omitempty"`
	Attached []Attachment `json:"attached,omitempty"`

	Recipe     string `json:"recipe"` // the TOML source
	RecipePath string `json:"recipe_path,omitempty"`

	Workload Workload   `json:"workload"`
	Suite    Suite      `json:"suite"`
	Gates    GatePolicy `json:"gates"`
	Canaries []Prompt   `json:"canaries,omitempty"`
	// CanaryFile holds the user's own canaries, which follow the built-in ones.
	CanaryFile string    `json:"canary_file,omitempty"`
	Fidelity   *Fidelity `json:"fidelity,omitempty"`

	Parity *ParityPolicy `json:"parity,omitempty"`

	Arms  []Arm      `json:"arms"` // the first is the control
	Waves int        `json:"waves"`
	Slots [][]string `json:"slots,omitempty"`
	// AutoWaves makes Waves the most: the experiment stops at the first planned look that settles it.
	AutoWaves bool `json:"auto_waves,omitempty"`
	// Quick sends the canaries in the first wave only, and held-out work up to the first look.
	Quick bool `json:"quick,omitempty"`
	// Turns is empty where the arms take turns by launch.
	Turns TurnUnit `json:"turns,omitempty"`
	// MarginPct is the change within which two arms are equivalent.
	MarginPct float64 `json:"margin_pct"`
	// SkipHeldOut leaves held-out workloads unrun, as a sweep does.
	SkipHeldOut bool `json:"skip_held_out,omitempty"`

	Rest   Rest    `json:"rest,omitzero"`
	Guards []Guard `json:"guards,omitempty"`
	Tuning *Tuning `json:"tuning,omitempty"`
}

// Lane is what a number is for.
type Lane string

// The lanes.
const (
	ShortDecode  Lane = "short-decode"
	LongContext  Lane = "long-context"
	Concurrency  Lane = "concurrency"
	Soak         Lane = "soak"
	Conversation Lane = "conversation"
	Depth        Lane = "depth"
)

// Workload is how the prompts are sent.
type Workload struct {
	Lane      Lane     `json:"lane"`
	MaxTokens int      `json:"max_tokens"`
	Sampling  Sampling `json:"sampling"`
	IgnoreEOS bool     `json:"ignore_eos,omitempty"` // forces the length

	Concurrency  []int     `json:"concurrency"`
	ArrivalRates []float64 `json:"arrival_rates,omitempty"` // Poisson, requests a second
	Depths       []int     `json:"depths,omitempty"`        // prompt tokens
	// At each depth of the depth lane, one test reads each of NewTokens, one writes
	// each of AnswerTokens, and one does both for each pair of Together.
	NewTokens    []int    `json:"new_tokens,omitempty"`
	AnswerTokens []int    `json:"answer_tokens,omitempty"`
	Together     [][2]int `json:"together,omitempty"`
	// RequestsPerLevel is 0 where the lane chooses.
	RequestsPerLevel int     `json:"requests_per_level,omitempty"`
	DurationS        float64 `json:"duration_s,omitempty"` // of one launch of a soak
	// Context is the tokens that one conversation may fill; 0 leaves it to the suite.
	Context int `json:"context,omitempty"`
	// TakeTurns is how many conversations alternate on each of Concurrency; 0 means 1.
	TakeTurns int `json:"take_turns,omitempty"`

	// A request counts as goodput when it meets both targets; 0 sets none.
	TTFTTargetMs float64 `json:"ttft_target_ms,omitempty"`
	TPOTTargetMs float64 `json:"tpot_target_ms,omitempty"`

	// StallTimeoutS bounds the silence between tokens, FirstTokenTimeoutS the
	// wait for the first. 0 waits for ever.
	StallTimeoutS      float64 `json:"stall_timeout_s,omitempty"`
	FirstTokenTimeoutS float64 `json:"first_token_timeout_s,omitempty"`
	TelemetryHz        float64 `json:"telemetry_hz"` // 0 samples nothing
}

// Sampling is greedy at its zero value.
type Sampling struct {
	Temperature float64  `json:"temperature"`
	TopP        *float64 `json:"top_p,omitempty"`
	TopK        *int     `json:"top_k,omitempty"`
	Seed        *int     `json:"seed,omitempty"`
}

// GatePolicy is the recipe's say in the gates.
type GatePolicy struct {
	CanaryRepeats int      `json:"canary_repeats"`
	Waive         []string `json:"waive,omitempty"`
	// AskedEarlier says that a run has no canaries because its arm answered them in the first wave.
	AskedEarlier bool `json:"asked_earlier,omitempty"`
}

// Arm is one configuration under test.
type Arm struct {
	Name   string     `json:"name"`
	Engine EngineSpec `json:"engine"`
	// HoldStill sends a conversation's changing text, such as a clock, as it first was.
	HoldStill bool `json:"hold_still,omitempty"`
	// Swept maps each axis of a sweep to this arm's value on it.
	Swept map[string]string `json:"swept,omitempty"`
}

// EngineKind selects an adapter.
type EngineKind string

// The engines.
const (
	LlamaCpp EngineKind = "llama.cpp"
	Ollama   EngineKind = "ollama"
	VLLM     EngineKind = "vllm"
	Lemonade EngineKind = "lemonade"
	OpenAI   EngineKind = "openai"
)

// EngineSpec is a recipe's [engine] table with an arm's overrides applied.
// Paths are absolute.
type EngineSpec struct {
	Kind       EngineKind        `json:"kind"`
	Model      string            `json:"model"`
	DraftModel string            `json:"draft_model,omitempty"`
	Command    []string          `json:"command,omitempty"` // empty for the kind's usual program
	Build      string            `json:"build,omitempty"`   // takes the place of the engine in Command
	URL        string            `json:"url,omitempty"`     // attach instead of launching
	Args       []string          `json:"args,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Dir        string            `json:"dir,omitempty"` // the recipe's folder, where the engine starts
	Devices    []string          `json:"devices,omitempty"`
	APIKeyEnv  string            `json:"api_key_env,omitempty"` // the variable's name, never the key
	// HeadersEnv maps further HTTP headers to the names of the variables that hold their values.
	HeadersEnv map[string]string `json:"headers_env,omitempty"`
	// Options go to engines that take settings by request, such as Ollama's num_ctx.
	Options       map[string]any `json:"options,omitempty"`
	StartTimeoutS float64        `json:"start_timeout_s,omitempty"`

	// A pin refuses any other file.
	ModelSHA256  string `json:"model_sha256,omitempty"`
	EngineSHA256 string `json:"engine_sha256,omitempty"`
	Quantization string `json:"quantization,omitempty"`
}

// Guard is another lane that a tuned winner must not cost.
type Guard struct {
	Name       string   `json:"name"`
	Workload   Workload `json:"workload"`
	Suite      Suite    `json:"suite"`
	Metric     string   `json:"metric,omitempty"` // empty for the lane's own
	MaxLossPct float64  `json:"max_loss_pct"`
}

// Tuning marks an experiment as one stage of a tuner's work.
type Tuning struct {
	ID    string `json:"id"`    // shared by all stages
	Stage string `json:"stage"` // search, confirm or guard
	Round int    `json:"round,omitempty"`
}
