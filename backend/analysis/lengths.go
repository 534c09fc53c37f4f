package analysis

// Lengths is how much work a run's answered requests were, in tokens. Zero is unknown.
type Lengths struct {
	Prompts        int `json:"prompts"` // distinct ones
	ShortestPrompt int `json:"shortest_prompt,omitempty"`
	LongestPrompt  int `json:"longest_prompt,omitempty"`
	LongestOutput  int `json:"longest_output,omitempty"`
}

func (all observations) lengths() Lengths {
	var lengths Lengths
	prompts := map[string]bool{}
	for _, o := range all {
		prompts[o.ID] = true
		if n := o.PromptTokens; n != nil && *n > 0 {
			lengths.LongestPrompt = max(lengths.LongestPrompt, *n)
			if lengths.ShortestPrompt == 0 || *n < lengths.ShortestPrompt {
				lengths.ShortestPrompt = *n
			}
		}
		if n := o.OutputTokens; n != nil {
			lengths.LongestOutput = max(lengths.LongestOutput, *n)
		}
	}
	lengths.Prompts = len(prompts)
	return lengths
}
