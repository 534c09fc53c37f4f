package record

// Rest is what each launch waits for. A limit of 0 is none.
type Rest struct {
	CoolToC  float64 `json:"cool_to_c,omitempty"` // of each device that the launch uses
	IdlePct  float64 `json:"idle_pct,omitempty"`  // the load of those, and of the CPU
	MaxWaitS float64 `json:"max_wait_s,omitempty"`
}
