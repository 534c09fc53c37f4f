package view

import (
	"regexp"
	"strconv"
)

// A fix is written once, for the terminal. It names a flag in brackets, "(--model)", and a command in quotes,
// "'assay history'". A page shows the field or the page that does the same.
var (
	fieldOfFlag = map[string]string{
		"model": "Model file, or a folder to search", "url": "Server to attach to", "command": "Engine to launch",
		"devices": "Devices, by their ids", "suite": "Suite file", "waves": "Waves", "hf-id": "Model on Hugging Face",
	}
	pageOfCommand = map[string]string{
		"history": "the History page", "show": "its page", "probe": "the Machine page", "export": "Assay's Export",
		"reproduce": "Reproduce, on the Import page,", "import": "the Import page", "verify": "the Verify page",
		"trend": "the Trend page",
	}
	terminalWords = regexp.MustCompile(` \(--([a-z-]+)\)|'assay ([a-z]+)(?: [re]-\w+)?'`)
)

// InPageWords names fields and pages where a message names flags and commands.
func InPageWords(message string) string {
	return terminalWords.ReplaceAllStringFunc(message, func(words string) string {
		switch match := terminalWords.FindStringSubmatch(words); {
		case fieldOfFlag[match[1]] != "":
			return " in " + strconv.Quote(fieldOfFlag[match[1]])
		case pageOfCommand[match[2]] != "":
			return pageOfCommand[match[2]]
		}
		return words
	})
}
