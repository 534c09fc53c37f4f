package view

import (
	"regexp"
	"strconv"

	"github.com/samber/lo"
)

// A fix is written once, for the terminal. It names a flag, in brackets as "(--model)" or bare, and a command in
// quotes, "'assay history'". A page shows the field or the page that does the same.
var (
	fieldOfFlag = map[string]string{
		"model": "Model file, or a folder to search", "url": "Server to attach to", "command": "Engine to launch",
		"devices": "Devices, by their ids", "suite": "Suite file", "waves": "Waves", "hf-id": "Model on Hugging Face",
	}
	// The flags of a question's own fields are named bare.
	fieldOfBareFlag = map[string]string{
		"ctx": "Context", "for": "For", "max-kld": "Most KL divergence", "budget": "Budget", "against": "Against",
	}
	pageOfCommand = map[string]wayOn{
		"history":   {"the History page", "History", "/history"},
		"restore":   {"Restore, in Trash,", "Trash", "/history/deleted"},
		"queue":     {"the Live page", "Live", "/live"},
		"probe":     {"the Machine page", "Machine", "/machine"},
		"engine":    {"the Engines page", "Engines", "/engines"},
		"setup":     {"the Set-up page", "Set up", "/setup"},
		"reproduce": {"Reproduce, on the Import page,", "Import", "/import"},
		"import":    {"the Import page", "Import", "/import"},
		"verify":    {"the Verify page", "Verify", "/verify"},
		"trend":     {"the Trend page", "Trend", "/trend"},
		"tune":      {"the Models page", "Models", "/models"},
		"best":      {"the Models page", "Models", "/models"},
		"show":      {words: "its page"},
		"resume":    {words: "Start afresh, on its page,"},
		"export":    {words: "Assay's Export"},
	}
	terminalWords = regexp.MustCompile(` \(--([a-z-]+)\)|'assay ([a-z]+)(?: [^']*)?'|\B--([a-z-]+)( \d)?`)
)

// wayOn is a page as a sentence names it, and as a button does.
type wayOn struct{ words, label, path string }

// InPageWords names fields and pages where a message names flags and commands.
func InPageWords(message string) string {
	return terminalWords.ReplaceAllStringFunc(message, func(words string) string {
		match := terminalWords.FindStringSubmatch(words)
		field, command, bare, number := fieldOfFlag[match[1]], match[2], fieldOfBareFlag[match[3]], match[4]
		switch {
		case field != "":
			return " in " + strconv.Quote(field)
		case pageOfCommand[command].words != "":
			return pageOfCommand[command].words
		case bare != "" && number != "":
			return "a " + strconv.Quote(bare) + " of" + number
		case bare != "":
			return strconv.Quote(bare)
		}
		return words
	})
}

// waysOn lists the pages that an error names.
func waysOn(err error) []wayOn {
	matches := terminalWords.FindAllStringSubmatch(err.Error(), -1)
	return lo.Uniq(lo.FilterMap(matches, func(match []string, _ int) (wayOn, bool) {
		return pageOfCommand[match[2]], pageOfCommand[match[2]].path != ""
	}))
}
