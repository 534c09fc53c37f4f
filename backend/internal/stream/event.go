package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"assay/backend/record"
)

// Event is one message of a stream, whatever the engine. The texts are the
// insides of JSON strings, still escaped, since one may hold half a character.
type Event struct {
	Content, Reasoning []byte
	// ToolCall says that tokens went to a tool call; Content has its text, if any.
	ToolCall bool
	Calls    []CallPart
	// Generated is the engine's count of tokens so far, and Holds its count of
	// those in this event. 0 is no count.
	Generated, Holds int

	Prompt, Output, Cached Count
	// Reasoned is the part of Output that was reasoning.
	Reasoned Count
	// Model is the name under which the engine answers. It points into the document.
	Model   Text
	Timings Timings

	Finish string
	// Closing marks an event that follows the answer, such as a last one with usage.
	Closing bool
	// Last says that nothing follows.
	Last bool
}

// Timings is what the engine said about its own speed.
type Timings struct {
	QueueMs, PromptMs, DecodeMs, TokS Number
	Drafted, Accepted                 Count
}

func (t Timings) record() record.EngineTimings {
	return record.EngineTimings{
		QueueMs: t.QueueMs.pointer(), PromptMs: t.PromptMs.pointer(), DecodeMs: t.DecodeMs.pointer(),
		ReportedTokS: t.TokS.pointer(), Drafted: t.Drafted.pointer(), Accepted: t.Accepted.pointer(),
	}
}

// Decoder reads one JSON document of an engine's stream. It returns a *Refusal
// for an error that the engine reports, and errIncomplete for broken JSON.
type Decoder func(document []byte) (Event, error)

// errIncomplete is a document that is not valid JSON, or not yet.
var errIncomplete = errors.New("not JSON")

// Unmarshal decodes for a Decoder. A field of an unexpected type counts as absent.
func Unmarshal(document []byte, into any) error {
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(document, into); err != nil && !errors.As(err, &mismatch) {
		return errIncomplete
	}
	return nil
}

// Number is a measurement that may be absent.
type Number struct {
	Value float64
	Known bool
}

// UnmarshalJSON leaves the number absent unless it is one, and not negative.
func (n *Number) UnmarshalJSON(raw []byte) error {
	if value, err := strconv.ParseFloat(string(raw), 64); err == nil && value >= 0 {
		*n = Number{value, true}
	}
	return nil
}

// Milliseconds converts a number of the given unit.
func (n Number) Milliseconds(unit time.Duration) Number {
	return Number{n.Value * (float64(unit) / float64(time.Millisecond)), n.Known && n.Value < 1e18}
}

func (n Number) pointer() *float64 {
	if !n.Known {
		return nil
	}
	return &n.Value
}

// Count is a number of tokens that may be absent.
type Count struct {
	Value int
	Known bool
}

// UnmarshalJSON leaves the count absent unless it can be one.
func (c *Count) UnmarshalJSON(raw []byte) error {
	if value, err := strconv.ParseFloat(string(raw), 64); err == nil && value >= 0 && value <= maxCount {
		*c = Count{int(value), true}
	}
	return nil
}

func (c Count) pointer() *int {
	if !c.Known {
		return nil
	}
	return &c.Value
}

// Text is the inside of a JSON string, still escaped. It points into the document.
type Text []byte

// UnmarshalJSON takes a string, or a list of parts that each have a text.
func (t *Text) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		*t = raw[1 : len(raw)-1 : len(raw)-1]
	case '[':
		var parts []struct{ Text, Thinking Text }
		if err := Unmarshal(raw, &parts); err != nil {
			return err
		}
		for _, part := range parts {
			*t = append(append(*t, part.Thinking...), part.Text...)
		}
	}
	return nil
}

// Escape makes a Text of plain bytes.
func Escape(plain []byte) Text {
	quoted, _ := json.Marshal(string(plain)) // a string always encodes
	return quoted[1 : len(quoted)-1]
}

func unescape(text []byte) string {
	var plain string
	_ = json.Unmarshal(bytes.Join([][]byte{{'"'}, text, {'"'}}, nil), &plain) // it came from valid strings
	return plain
}

// Refusal is an error that a server reported, as a status or inside a stream.
type Refusal struct {
	Status  int // 0 inside a stream
	Kind    string
	Message string
}

func (r *Refusal) Error() string {
	if r.Status == 0 {
		return "the engine reported an error in its stream: " + r.Message
	}
	return "HTTP " + strconv.Itoa(r.Status) + ": " + r.Message
}

// ParseRefusal finds the message in the many shapes of an error's body.
func ParseRefusal(status int, body []byte) *Refusal {
	var shape struct {
		Error, Detail        json.RawMessage
		Message, Type, Param string
	}
	var message string
	switch {
	case json.Unmarshal(body, &message) == nil:
	case Unmarshal(body, &shape) != nil:
	case IsSet(shape.Error) && len(body) < maxRefusalBytes:
		inner := ParseRefusal(status, shape.Error)
		if shape.Message != "" {
			inner.Message = excerpt([]byte(inner.Message + ": " + shape.Message))
		}
		return inner
	case IsSet(shape.Detail) && len(body) < maxRefusalBytes:
		return ParseRefusal(status, shape.Detail)
	case shape.Message != "" && shape.Param != "":
		message = shape.Message + " (" + shape.Param + ")"
	default:
		message = shape.Message
	}
	return &Refusal{Status: status, Kind: shape.Type, Message: excerpt([]byte(cmp.Or(message, string(body))))}
}

// IsSet reports whether a field holds more than an empty value.
func IsSet(raw json.RawMessage) bool {
	switch string(raw) {
	case "", "null", `""`, "false", "{}", "[]":
		return false
	}
	return true
}

func excerpt(text []byte) string {
	const most = 600
	if len(text) > most {
		text = append(text[:most:most], "..."...)
	}
	return string(bytes.ToValidUTF8(bytes.Join(bytes.Fields(text), []byte(" ")), []byte("\uFFFD")))
}
