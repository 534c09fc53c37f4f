package lab

import (
	"fmt"
	"strings"
	"sync"

	"assay/backend/lab/internal/tail"
)

// An engine describes itself at the start of its log, and fails at the end.
const (
	logHeadBytes = 128 << 10
	logTailBytes = 128 << 10
)

// engineLog keeps both ends of an engine's output, however much it writes.
type engineLog struct {
	echo func([]byte)

	mu   sync.Mutex
	head []byte
	tail tail.Buffer[byte]
}

func (g *engineLog) Write(text []byte) (int, error) {
	g.echo(text)
	g.mu.Lock()
	defer g.mu.Unlock()
	fits := min(len(text), logHeadBytes-len(g.head))
	g.head = append(g.head, text[:fits]...)
	g.tail.Add(logTailBytes, text[fits:]...)
	return len(text), nil
}

func (g *engineLog) String() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	cut := ""
	if g.tail.Dropped > 0 {
		cut = fmt.Sprintf("\n[%d bytes of the log are left out]\n", g.tail.Dropped)
	}
	return strings.ToValidUTF8(string(g.head)+cut+string(g.tail.Items), "\uFFFD")
}
