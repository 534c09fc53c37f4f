package suite

import (
	"fmt"
	"strings"

	"assay/backend/record"
)

// All text here is model-written.

const agentTools = `[` +
	`{"type":"function","function":{"name":"read_file","description":"Show a file.","parameters":{"type":"object",` +
	`"properties":{"path":{"type":"string"}},"required":["path"]}}},` +
	`{"type":"function","function":{"name":"search","description":"Find a text in all files.","parameters":{"type":"object",` +
	`"properties":{"text":{"type":"string"}},"required":["text"]}}},` +
	`{"type":"function","function":{"name":"edit_file","description":"Replace a text in a file.","parameters":{"type":"object",` +
	`"properties":{"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"}},"required":["path","old","new"]}}},` +
	`{"type":"function","function":{"name":"run_tests","description":"Run the tests.","parameters":{"type":"object",` +
	`"properties":{}}}}]`

var (
	agentRules = []string{
		"- Keep each function that handles a {O} under {N} lines.",
		"- Never {V} a {O} before its {F} has been checked.",
		"- The {F} of a {O} may be missing, so test for that first.",
		"- Log every attempt to {V} a {O}, but never its {F}.",
		"- A change to how we {V} a {O} needs a test of its own.",
		"- Callers rely on the {F} of each {O}: do not rename it.",
	}
	agentCode = []string{
		"def {V}_{O}(item, limit={N}):\n    if item.{F} > limit:\n        raise ValueError(\"{F} is too large\")\n" +
			"    return {V}_{O}(item)\n",
		"def {V}_all(items):\n    \"\"\"Handle each {O} in order of its {F}.\"\"\"\n" +
			"    for item in sorted(items, key=by_{F}):\n        yield {V}_{O}(item)\n",
		"def total_{F}(items):\n    # A {O} without a {F} counts as nothing.\n" +
			"    return sum(item.{F} or 0 for item in items)\n",
		"def find_{O}(store, key):\n    found = store.get(key)\n    if found is None:\n" +
			"        log.warning(\"no {O} to {V}\")\n    return found\n",
		"def can_{V}(item):\n    return item.{F} is not None and item.{F} < {N}\n",
	}
	agentPasses  = []string{"tests/test_{O}.py::test_{V}_keeps_{F} PASSED", "tests/test_{O}.py::test_{V}_without_{F} PASSED"}
	agentMatches = []string{"src/{O}.py:{N}: return {V}_{O}(item)", "src/{O}.py:{N}: if item.{F} > limit:"}

	warehouseAgent = codingAgent{"a warehouse's stock service", "order", "invoice", map[byte][]string{
		'O': strings.Fields("order pallet shelf parcel supplier invoice batch label"),
		'V': strings.Fields("reserve ship count merge cancel weigh restock audit"),
		'F': strings.Fields("weight quantity price deadline priority volume"),
	}}
	railwayAgent = codingAgent{"a railway's timetable planner", "route", "ticket", map[byte][]string{
		'O': strings.Fields("route platform train driver signal ticket depot carriage"),
		'V': strings.Fields("assign delay split inspect publish divert couple release"),
		'F': strings.Fields("length speed capacity departure margin gradient"),
	}}
)

// codingAgent mends a failing test, compacts its history at turn 9, and makes a second change.
type codingAgent struct {
	project, broken, changed string
	words                    map[byte][]string
}

func (a codingAgent) turns(d dice, size int) []record.Turn {
	// The system message takes three tenths, and the results before the compaction seven.
	text := func(sentences []string, tenths int) string {
		return d.passage(phrases{sentences, a.words}, "\n", size*tenths/10)
	}
	calls := 0
	use := func(tool, arguments, result string) []record.Message {
		calls++
		call := record.ToolCall{ID: callID(calls), Type: kindFunction, Function: record.ToolFunction{Name: tool, Arguments: arguments}}
		return []record.Message{
			{Role: record.RoleAssistant, ToolCalls: &[]record.ToolCall{call}},
			{Role: record.RoleTool, ToolCallID: call.ID, Content: result},
		}
	}
	path := func(module string) string { return fmt.Sprintf(`{"path":"src/%s.py"}`, module) }
	edit := func(module, from, to string) string {
		return fmt.Sprintf(`{"path":"src/%s.py","old":%q,"new":%q}`, module, from, to)
	}
	system := systemMessage(fmt.Sprintf("%d: you are a coding agent for %s. Call one tool at a time. Its rules:\n%s",
		100_000+d.pick(900_000), a.project, text(agentRules, 3)))
	secondTask := fmt.Sprintf("Now read src/%s.py, set RETRIES to 5, and run the tests.", a.changed)

	turns := []record.Turn{
		{Tools: agentTools, Messages: []record.Message{system, userMessage("A test fails. Run the tests, find the cause and mend it.")}},
		{Messages: use("run_tests", "{}", text(agentPasses, 1)+"\nFAILED at src/"+a.broken+".py: 9 items came back, not 10")},
		{Messages: use("read_file", path(a.broken), text(agentCode, 2)+"\ndef page(items):\n    return first_page(items)\n")},
		{Messages: use("search", `{"text":"first_page"}`, text(agentMatches, 1)+"\nsrc/paging.py:3: def first_page(items):")},
		{Messages: use("read_file", path("paging"), "def first_page(items):\n    return items[1:10]\n\n"+text(agentCode, 2))},
		{Messages: use("edit_file", edit("paging", "items[1:10]", "items[:10]"), "Replaced.")},
		{Messages: use("run_tests", "{}", text(agentPasses, 1)+"\nAll passed.")},
		{Messages: []record.Message{answerMessage("The first page skipped an item. It is mended."), userMessage(secondTask)}},
	}
	reading := use("read_file", path(a.changed), "RETRIES = 2\n\n"+text(agentCode, 5))
	turns[len(turns)-1].Expect = expectCallOf(reading)
	compacted := userMessage("So far: first_page in src/paging.py skipped an item, and is mended. " + secondTask)
	return append(turns,
		record.Turn{Whole: true, Messages: append([]record.Message{system, compacted}, reading...)},
		record.Turn{Messages: use("edit_file", edit(a.changed, "RETRIES = 2", "RETRIES = 5"), "Replaced.")},
		record.Turn{Messages: use("run_tests", "{}", text(agentPasses, 1)+"\nAll passed.")},
		record.Turn{Messages: []record.Message{answerMessage("Done."), userMessage("Describe both changes for a reviewer.")}},
	)
}
