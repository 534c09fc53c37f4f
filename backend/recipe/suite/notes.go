package suite

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/format"
	"assay/internal/suggest"
)

// settings are what a file may give a request, and what happens instead.
var settings = []struct{ keys, instead string }{
	{"max_tokens max_completion_tokens max_new_tokens max_output_tokens output_length",
		"the recipe's token cap (max_tokens) applies instead"},
	{"temperature top_p top_k", "the recipe's sampling applies instead"},
	{"response_format stop logit_bias frequency_penalty presence_penalty parallel_tool_calls reasoning_effort " +
		"chat_template_kwargs grammar json_schema",
		"this is not sent; to send it with every request, give it as options under [engine]"},
}

var insteadOf = func() map[string]string {
	index := map[string]string{}
	for _, group := range settings {
		for key := range strings.FieldsSeq(group.keys) {
			index[suggest.Fold(key)] = group.instead
		}
	}
	return index
}()

func settingOf(key string) string { return insteadOf[suggest.Fold(key)] }

// remarks gathers what a file holds that is not sent as it stands.
type remarks struct {
	answered int
	settings []string
	leftOut  []string
}

func (r *remarks) read(raw map[string]any, f *fields) {
	if f.answered {
		r.answered++
	}
	for key, value := range raw {
		if settingOf(key) != "" && !isEmpty(value) && !slices.Contains(r.settings, key) {
			r.settings = append(r.settings, key)
		}
	}
}

func (r *remarks) notes() []string {
	const named = 8
	var notes []string
	if r.answered > 0 {
		notes = append(notes, fmt.Sprintf("The recorded answer at the end of %s is not sent.", format.Count(r.answered, "prompt")))
	}
	slices.Sort(r.settings)
	for _, group := range settings {
		keys := slices.DeleteFunc(slices.Clone(r.settings), func(key string) bool { return settingOf(key) != group.instead })
		if len(keys) > 0 {
			notes = append(notes, fmt.Sprintf("The suite sets %s: %s.", strings.Join(keys, ", "), group.instead))
		}
	}
	if names := r.leftOut; len(names) > 0 {
		if len(names) > named {
			names = append(names[:named:named], fmt.Sprintf("and %d more", len(names)-named))
		}
		notes = append(notes, "Left out of the suite: "+strings.Join(names, ", ")+".")
	}
	return notes
}
