package record

// Fidelity is a recipe's [fidelity] table.
type Fidelity struct {
	// Reference names an arm, unless Model is set: that file is then launched as the control is.
	Reference string `json:"reference"`
	Model     string `json:"model,omitempty"`
	Tokens    int    `json:"tokens"` // positions to score at each depth, held-out text included
	// Depths are the tokens in the context before the scored text. Without any, they are the workload's own.
	Depths []int `json:"depths,omitempty"`
	// MaxKLD is the limit of the fidelity gate, in nats; 0 for no gate.
	MaxKLD float64 `json:"max_kld,omitempty"`
}

// Against returns the same request with an arm as its reference.
func (f Fidelity) Against(arm string) *Fidelity {
	f.Reference, f.Model = arm, ""
	return &f
}

// Scoring is how an arm's predictions on a fixed text differed from the reference's.
// The first finished run of each arm holds it.
type Scoring struct {
	Reference string `json:"reference"`
	// BasisSHA256 is equal for scorings against one reference on one text.
	BasisSHA256 string `json:"basis_sha256,omitempty"`
	Asked       int    `json:"asked"` // positions
	// MaxKLD is the plan's.
	MaxKLD float64 `json:"max_kld,omitempty"`
	// Top is the most tokens that both sides listed at one position.
	Top int `json:"top,omitempty"`
	// ByText says that the text was cut at words, and tokens were matched by their spelling.
	ByText bool `json:"by_text,omitempty"`
	// Reused says that the reference's predictions were kept from an earlier experiment.
	Reused bool `json:"reused,omitempty"`
	// Broken says that the arm's predictions were not numbers.
	Broken bool `json:"broken,omitempty"`
	// Unscored says why there are no texts.
	Unscored string       `json:"unscored,omitempty"`
	Texts    []ScoredText `json:"texts,omitempty"`
}

// ScoredText is the positions of one stretch of text, in order.
type ScoredText struct {
	Workload string `json:"workload"`
	HeldOut  bool   `json:"held_out,omitempty"`
	Depth    int    `json:"depth,omitempty"`
	// Positions holds for each a byte, then pairs of little-endian float32. The byte's high bit says
	// that both sides had the same top token, and the rest counts the pairs. A pair is the probability
	// that the reference and the arm gave to one group of tokens. No token is named.
	Positions []byte `json:"positions"`
}

// Prediction is the likeliest next tokens at one position, the first of them first.
type Prediction struct {
	// Tokens holds their ids, or hashes of their spelling.
	Tokens   []uint32
	LogProbs []float32
	// PromptTokens is how many tokens the engine read before the position; 0 if it does not say.
	PromptTokens int
	// NaN says that the engine listed tokens, and gave none of them a number.
	NaN bool
}
