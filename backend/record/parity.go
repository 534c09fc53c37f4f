package record

// ParityPolicy is a recipe's [parity] table. The plans of earlier releases, and of a tuning's search, have none.
type ParityPolicy struct {
	Tokens int `json:"tokens"` // the most that are followed of one arm; 0 for none
}

// GreedyProbe is the workload of the untimed greedy requests that are checked in place of sampled text.
const GreedyProbe = "greedy-probe"

// TextCheck is what a reference made of an arm's answers. Every run of the arm that came to its end holds it.
type TextCheck struct {
	// Reference is the arm whose settings the reference had.
	Reference string `json:"reference"`
	// Answers counts the arm's distinct answers. Of those, Same are known to be the reference's text, Unequal
	// are known not to be, and the reference read along in Followed.
	Answers  int `json:"answers"`
	Same     int `json:"same"`
	Unequal  int `json:"unequal"`
	Followed int `json:"followed"`
	Tokens   int `json:"tokens"` // that were followed
	// Shared is the further tokens with which the followed answers began as the reference's own did.
	Shared int `json:"shared,omitempty"`
	// Margins has, for each parting, by how many nats the reference preferred its own token.
	Margins []float64 `json:"margins,omitempty"`
	// Places are the partings with the largest margins, the largest first.
	Places []Parting `json:"places,omitempty"`
	// Crossed are the answers that begin as the reference's answer to another request does.
	Crossed []Crossing `json:"crossed,omitempty"`
	// Calibration is taken only where a margin is large enough for it to matter.
	Calibration *Calibration `json:"calibration,omitempty"`
	// Obstacle says why the reference followed less than it was to.
	Obstacle string `json:"obstacle,omitempty"`
}

// Parting is a place where an arm wrote another token than the reference would have.
type Parting struct {
	Run      string  `json:"run"`
	Request  string  `json:"request"`  // the prompt's ID
	Position int     `json:"position"` // the tokens of the answer before it
	Margin   float64 `json:"margin"`
	// Before is the text that leads up to it. An export without outputs has none of these three.
	Before   string `json:"before"`
	Token    string `json:"token"`
	Expected string `json:"expected"`
}

// Crossing is an answer that one request got and that belongs to another.
type Crossing struct {
	Request string `json:"request"`
	Owner   string `json:"owner"`
}

// Calibration is how the reference parted from its own answers when it read them in batches of another size.
type Calibration struct {
	Tokens  int       `json:"tokens"`
	Margins []float64 `json:"margins,omitempty"`
}
