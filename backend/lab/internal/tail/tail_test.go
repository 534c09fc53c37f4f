package tail

import (
	"strings"
	"testing"
)

func TestBufferGivesEachItemOnceAndStaysBounded(t *testing.T) {
	var text Buffer[byte]
	var keptUp strings.Builder
	var eager, late int
	for _, letter := range []byte("abcdefghijklmnopqrstuvwxyz") {
		text.Add(3, letter)
		keptUp.Write(text.Since(&eager))
	}
	if got := string(text.Since(&late)); keptUp.String() != "abcdefghijklmnopqrstuvwxyz" || len(got) > 6 || !strings.HasSuffix(got, "xyz") {
		t.Errorf("one reader got %q, a late one %q", keptUp.String(), got)
	}
}
