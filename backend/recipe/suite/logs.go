package suite

import (
	"maps"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	keyStep  = "recorded_request"
	keyOrder = "recorded_order"
	keyEdit  = "edit"
)

// placedObject is an entry of a file that only the other entries can explain.
type placedObject struct {
	at     place
	object map[string]any
}

// logged gathers the entries of a file that are no prompts by themselves.
type logged struct {
	// messages are those of a bare list, and bodies those of requests.
	messages, bodies []placedObject
	// places finds the conversations of a recording among the suite's prompts.
	places    map[string]int
	agentsOwn bool
}

// takeLogged reports whether an object is an entry of a recording, a log or a list of messages.
func (c *collector) takeLogged(at place, object map[string]any) bool {
	switch {
	case object[keyStep] != nil:
		c.addStep(at, object)
	case isAgentsOwn(object):
		c.problems, c.logged.agentsOwn = nil, true
		c.fail(at, "this is an agent's own session file, which lacks the system prompt and tools that it sent",
			"record the real requests with 'assay record MODEL -o FILE -- AGENT'")
	case roleOf(object) != "" && !hasField(object, keyPrompt) && !hasField(object, keyMessages) &&
		(hasKey(object, "content", "value") || object["tool_calls"] != nil):
		c.logged.messages = append(c.logged.messages, placedObject{at, object})
	case isBody(object):
		c.logged.bodies = append(c.logged.bodies, placedObject{at, object})
	default:
		return false
	}
	return true
}

func hasKey(object map[string]any, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return lo.HasKey(object, key) })
}

// isAgentsOwn knows the transcripts of coding agents by the envelopes in which they keep their messages.
func isAgentsOwn(object map[string]any) bool {
	if hasField(object, keyPrompt) || hasField(object, keyTurns) {
		return false
	}
	enveloped := func(entry map[string]any) bool {
		return entry["type"] != nil && (roleOf(entry["message"]) != "" || entry["payload"] != nil) ||
			roleOf(entry["info"]) != "" && entry["parts"] != nil
	}
	first := lo.FirstOrEmpty(objectsOf(object[keyMessages]))
	return enveloped(object) || enveloped(first) ||
		hasKey(object, "sessionId", "leafUuid", "parentUuid") && roleOf(first) == ""
}

// isBody says that an object is a request as an API takes it, with nothing that only a suite would say.
func isBody(object map[string]any) bool {
	items := objectsOf(valueOf(object, keyMessages, "input"))
	own := lo.SomeBy([]string{keyID, keyWorkload, keyHeldOut, keyExpect, keyTurns, keyPrompt}, func(field string) bool {
		return hasField(object, field)
	})
	asks := len(items) > 0 && roleOf(lo.LastOrEmpty(items)) != record.RoleAssistant || stringAt(object, "input") != ""
	return asks && !own && object["model"] != nil
}

func (c *collector) addStep(at place, object map[string]any) {
	if c.logged.places == nil {
		c.logged.places = map[string]int{}
	}
	f := &fields{}
	order, _ := strconv.Atoi(textOf(object, keyStep))
	step := Step{Order: order, Conversation: textOf(object, "conversation"), Turn: f.turnObject(object, order, true)}
	if _, known := c.logged.places[step.Conversation]; !known && !step.Turn.Whole {
		f.fail("this request builds on one that the file lacks", "keep each conversation from its first line")
	}
	if f.problem != nil {
		c.report(at, f.problem)
		return
	}
	c.ids[step.Conversation] = at
	c.suite.Prompts = step.addTo(c.suite.Prompts, c.logged.places)
}

// addLogged makes prompts of what takeLogged gathered.
func (c *collector) addLogged() {
	if messages := c.logged.messages; len(messages) > 0 {
		chat := lo.Map(messages, func(m placedObject, _ int) any { return m.object })
		c.add(messages[0].at, map[string]any{keyTurns: chat})
	}
	if prompts, isSession := c.session(); isSession {
		c.suite.Prompts = append(c.suite.Prompts, prompts...)
		return
	}
	// Requests that have nothing to do with each other are prompts like any others.
	for _, body := range c.logged.bodies {
		if !c.full() {
			c.add(body.at, body.object)
		}
	}
}

// session sorts a log's requests into conversations.
func (c *collector) session() (prompts []record.Prompt, isSession bool) {
	var session Session
	var problems []func()
	places := map[string]int{}
	for _, body := range c.logged.bodies {
		var reader requestReader
		request, err := reader.read(maps.Clone(body.object))
		if err != nil {
			problems = append(problems, func() { c.report(body.at, err) })
			isSession = isSession || !isEmpty(body.object["previous_response_id"])
			continue
		}
		ends := []int{len(request.Messages)}
		if len(c.logged.bodies) == 1 && reader.foreign {
			ends = turnEnds(request.Messages) // one request alone still tells of those before it
		}
		for _, end := range ends {
			step := session.Add(record.Prompt{Messages: request.Messages[:end:end], Tools: request.Tools})
			prompts, isSession = step.addTo(prompts, places), isSession || reader.foreign || step.Number > 1
		}
	}
	if isSession {
		for _, report := range lo.Slice(problems, 0, maxProblems) {
			report()
		}
	}
	return prompts, isSession
}

func turnEnds(chat []record.Message) []int {
	end := 0
	return lo.Map(cutBeforeAnswers(chat), func(turn record.Turn, _ int) int {
		end += len(turn.Messages)
		return end
	})
}

// edits reads the changes that a turn makes to the request before it.
func (f *fields) edits(value any) []record.Splice {
	var splices []record.Splice
	from := 0
	for _, edit := range objectsOf(value) {
		at, atErr := strconv.Atoi(textOf(edit, "at"))
		drop, dropErr := strconv.Atoi(textOf(edit, "drop"))
		if atErr != nil || dropErr != nil || at < from || drop < 0 {
			f.fail("an edit is out of order, or lacks its place", `write it as {"at": 0, "drop": 1, "messages": [...]}`)
		}
		from = at + drop
		splices = append(splices, record.Splice{At: at, Drop: drop, Messages: f.chat(edit[keyMessages])})
	}
	return splices
}

// order reads the places of a recorded conversation's turns in their session.
func (f *fields) order(value any, turns int) []int {
	items, _ := value.([]any)
	var order []int
	for _, item := range items {
		text, _ := scalar(item)
		place, _ := strconv.Atoi(text)
		order = append(order, place)
	}
	if order != nil && (len(order) != turns || order[0] < 1 || !slices.IsSorted(order)) {
		f.fail(keyOrder+" does not have a rising number for each turn", "remove it")
	}
	return order
}
