package suite

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// messageKey is equal for equal messages, which the pointer to their calls keeps a Message from being.
type messageKey struct {
	record.Message
	calls string
}

func keyOfMessage(m record.Message) messageKey {
	key := messageKey{Message: m}
	for _, call := range m.Calls() {
		key.calls += call.ID + "\x00" + call.Function.Name + "\x00" + call.Function.Arguments + "\x00"
	}
	key.ToolCalls = nil
	return key
}

func sameMessage(a, b record.Message) bool { return a == b || keyOfMessage(a) == keyOfMessage(b) }

// sameMessages counts the messages with which two requests both begin.
func sameMessages(a, b []record.Message) int {
	n := 0
	for n < min(len(a), len(b)) && sameMessage(a[n], b[n]) {
		n++
	}
	return n
}

// Splices returns the changes that make one request's messages of another's. They hold only what is new.
func Splices(before, after []record.Message) []record.Splice {
	at := sameMessages(before, after)
	places := map[messageKey][]int{}
	for i := at; i < len(before); i++ {
		key := keyOfMessage(before[i])
		places[key] = append(places[key], i)
	}
	var splices []record.Splice
	var added []record.Message
	keepFrom := func(next int) {
		if next > at || added != nil {
			splices = append(splices, record.Splice{At: at, Drop: next - at, Messages: added})
		}
		at, added = next+1, nil
	}
	for _, message := range after[at:] {
		same := places[keyOfMessage(message)]
		if i, _ := slices.BinarySearch(same, at); i < len(same) {
			keepFrom(same[i])
		} else {
			added = append(added, message)
		}
	}
	keepFrom(len(before))
	return splices
}

// Spliced returns the messages after the changes.
func Spliced(before []record.Message, splices []record.Splice) []record.Message {
	after := make([]record.Message, 0, len(before)+len(splices))
	from := 0
	for _, splice := range splices {
		at := lo.Clamp(splice.At, from, len(before))
		after = append(append(after, before[from:at]...), splice.Messages...)
		from = at + lo.Clamp(splice.Drop, 0, len(before)-at)
	}
	return append(after, before[from:]...)
}
