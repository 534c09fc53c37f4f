package record

// Identity is everything that a run's numbers belong to.
type Identity struct {
	Engine  Engine            `json:"engine"`
	Model   Model             `json:"model"`
	Draft   *Model            `json:"draft_model,omitempty"`
	Suite   SuiteID           `json:"suite"`
	Devices []Device          `json:"devices,omitempty"` // those that the launch used; none for a remote engine
	Host    Host              `json:"host,omitzero"`
	Pins    map[string]string `json:"pins,omitempty"`
	Notes   string            `json:"notes,omitempty"`
	Assay   string            `json:"assay,omitempty"` // the version that measured
	// HeldStill says that the suite's changing text was sent as it first was.
	HeldStill bool `json:"held_still,omitempty"`
}

// Engine describes the server that answered.
type Engine struct {
	Kind    EngineKind `json:"kind"`
	Version string     `json:"version,omitempty"`
	Backend string     `json:"backend,omitempty"` // cpu, cuda, sycl, vulkan, hip, ...

	Binary    File   `json:"binary,omitzero"`
	Libraries []File `json:"libraries,omitempty"`
	// Programs are the programs and scripts that the launch's command line names, such as a wrapper.
	Programs []File `json:"programs,omitempty"`
	// Checkout is nil unless the engine was built in a git checkout that is still here.
	Checkout *Checkout `json:"checkout,omitempty"`
	// Command is the launch as executed. Args is the part that configures the
	// engine, without ports and model paths, so that repeats compare equal.
	// Secrets are masked in both, and in Env.
	Command []string          `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Options map[string]any    `json:"options,omitempty"`

	Attached bool   `json:"attached,omitempty"`
	Remote   bool   `json:"remote,omitempty"` // on another host
	URL      string `json:"url,omitempty"`    // when attached
	// Process is equal for two runs that visited one attached server process.
	Process string `json:"process,omitempty"`

	Slots         *int   `json:"slots,omitempty"`          // requests served at once
	ContextTokens *int   `json:"context_tokens,omitempty"` // of one slot
	Speculation   string `json:"speculation,omitempty"`    // its kind; empty if off or unknown
	// CacheBlock is the tokens that its cache keeps as one piece, where it says so.
	CacheBlock int `json:"cache_block,omitempty"`
	// Profilers lists the profiler and debug settings that were on.
	Profilers []string `json:"profilers,omitempty"`
	// RejectedFields lists optional request fields that the server refused.
	RejectedFields []string `json:"rejected_fields,omitempty"`
	// Unknown lists what could not be identified, each with its reason.
	Unknown []string `json:"unknown,omitempty"`
}

// File is a file by its content.
type File struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
}

// Model describes a model. For one that a server knows only by name, all but Name may be empty.
type Model struct {
	Name string `json:"name"`
	// SHA256 is the file's; for shards, that of their hashes in order.
	SHA256       string `json:"sha256,omitempty"`
	Files        []File `json:"files,omitempty"`
	Bytes        int64  `json:"bytes,omitempty"`
	Quantization string `json:"quantization,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	Parameters   int64  `json:"parameters,omitempty"`
	Layers       int    `json:"layers,omitempty"`
	// ActiveBytes is what decoding one token reads: less than Bytes with experts.
	ActiveBytes   int64 `json:"active_bytes,omitempty"`
	ContextTokens int   `json:"context_tokens,omitempty"` // as trained
	// KVBytesPerToken assumes a 16-bit cache.
	KVBytesPerToken int64 `json:"kv_bytes_per_token,omitempty"`
}

// Host describes the machine without naming it.
type Host struct {
	OS          string  `json:"os,omitempty"`
	Kernel      string  `json:"kernel,omitempty"`
	Arch        string  `json:"arch,omitempty"`
	CPU         string  `json:"cpu,omitempty"`
	Threads     int     `json:"threads,omitempty"`
	MemoryBytes *uint64 `json:"memory_bytes,omitempty"`
}
