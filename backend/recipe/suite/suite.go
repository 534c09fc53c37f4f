// Package suite reads lists of prompts: the built-in ones, and users' own in
// JSON, YAML, TOML, CSV or a folder, also as other tools lay them out. A suite's
// hash covers its prompts as parsed, so it is the same however the file was saved.
package suite

import (
	_ "embed" // the built-in suites
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"assay/backend/record"
	"assay/internal/userfile"
)

// The names of the built-in suites.
const (
	Everyday = "everyday"
	Brief    = "brief"
	Trio     = "trio"
	Ladder   = "ladder"

	// Conversations holds those of the three below.
	Conversations = "conversations"
	Agent         = "agent"
	LongChat      = "long-chat"
	Document      = "document"
)

// BuiltInNames lists the built-in suites.
func BuiltInNames() []string {
	return []string{Everyday, Brief, Trio, Ladder, Conversations, Agent, LongChat, Document}
}

// The limits of size.
const (
	MaxBytes   = 64 << 20
	MaxPrompts = 100_000
)

var (
	//go:embed everyday.toml
	everydaySource string
	//go:embed canaries.toml
	canariesSource string

	everyday = embedded(everydaySource)
	canaries = embedded(canariesSource)
)

func embedded(source string) func() record.Suite {
	parsed := sync.OnceValue(func() record.Suite {
		builtIn, err := Parse(source, "built-in.toml")
		if err != nil {
			panic(err)
		}
		builtIn.Path = ""
		return builtIn
	})
	return func() record.Suite {
		builtIn := parsed()
		builtIn.Prompts = slices.Clone(builtIn.Prompts)
		return builtIn
	}
}

// BuiltIn returns the built-in suite of that name.
func BuiltIn(name string) (record.Suite, bool) {
	switch strings.ToLower(name) {
	case Everyday:
		return everyday(), true
	case Brief:
		return partOfEveryday(Brief, briefPrompts), true
	case Trio:
		return partOfEveryday(Trio, trioPrompts), true
	case Ladder:
		return ladderSuite(), true
	case Passages:
		return passagesSuite(), true
	case Conversations, Agent, LongChat, Document:
		return conversationSuite(strings.ToLower(name)), true
	}
	return record.Suite{}, false
}

// Canaries returns the questions with known answers that follow the timed requests.
func Canaries() []record.Prompt { return canaries().Prompts }

// OwnCanaries returns those of a plan's canaries that came from the user's file.
func OwnCanaries(plan record.Plan) []record.Prompt {
	if plan.CanaryFile == "" {
		return nil
	}
	return plan.Canaries[min(len(Canaries()), len(plan.Canaries)):]
}

// Load reads the suite in a file or folder. Its errors hold *fault.Input.
func Load(path string) (record.Suite, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		c := newCollector(path)
		c.readFolder()
		return c.finish()
	}
	text, err := userfile.ReadText(path, MaxBytes)
	if err != nil {
		return record.Suite{}, err
	}
	return Parse(text, path)
}

var tomlTable = regexp.MustCompile(`(?im)^\s*(\[\[\s*prompts?\s*\]\]|prompts\s*=)`)

// Parse reads decoded text in the format that path's extension, or else the text itself, shows.
func Parse(text, path string) (record.Suite, error) {
	c := newCollector(path)
	text = withoutFence(text)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension):
		c.readJSON(text)
	case extension == ".csv" || extension == ".tsv":
		c.readCSV(text)
	case (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(strings.TrimSpace(text), "{"):
		c.readYAML(text)
	case extension == ".toml" || tomlTable.MatchString(text):
		c.readTOML(text)
	case strings.IndexAny(strings.TrimSpace(text), "{[") == 0:
		c.readJSON(text)
	default:
		c.readCSV(text)
	}
	return c.finish()
}

// withoutFence blanks a Markdown fence around the whole text, as a copy from a chat has.
func withoutFence(text string) string {
	body, closed := strings.CutSuffix(strings.TrimRight(text, " \n"), "\n```")
	if firstLine := strings.IndexByte(body, '\n'); closed && firstLine > 0 && strings.HasPrefix(body, "```") {
		return body[firstLine:]
	}
	return text
}
