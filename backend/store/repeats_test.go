package store

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/home"
)

func TestAConversationIsStoredOnceAndReadBackWhole(t *testing.T) {
	const turns, turnBytes = 40, 4000
	s := lo.Must(Open(home.Dir(t.TempDir())))
	defer s.Close()
	claim := lo.Must(s.Create(record.Plan{Name: "talk"}))
	defer func() { lo.Must0(claim.End(record.Finished, "")) }()
	run := record.Run{Experiment: claim.Experiment.ID, State: record.Running}
	lo.Must0(s.Begin(&run))
	var sent []record.Request
	histories := map[string][]record.Message{"a": {{}}, "b": {{}}}
	for seq := range turns {
		id := []string{"a", "b"}[seq%2]
		added := record.Message{Role: record.RoleUser, Content: fmt.Sprint(seq, strings.Repeat("x", turnBytes))}
		histories[id] = append(slices.Clone(histories[id]), added)
		histories[id][0] = record.Message{Role: record.RoleSystem, Content: fmt.Sprint("It is minute ", seq)}
		sent = append(sent, record.Request{
			Seq: seq, Prompt: record.Prompt{Messages: histories[id], Tools: fmt.Sprint("[", seq/10, "]")},
			Turn: &record.TurnFacts{Conversation: id, Number: 1 + seq/2},
		})
		lo.Must0(s.Append(run.ID, sent[seq:], nil))
	}
	if _, _, size, err := s.Stream(run.ID); err != nil || size > 3*turns*turnBytes/2 {
		t.Errorf("%d bytes of text take %d: %v", turns*turnBytes, size, err)
	}
	if !reflect.DeepEqual(lo.Must(s.Run(run.ID)).Requests, sent) || !reflect.DeepEqual(lo.Must(s.Request(run.ID, 25)), sent[25]) {
		t.Error("the requests came back changed")
	}
}
