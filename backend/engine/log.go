package engine

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"assay/backend/analysis"
	"assay/internal/secret"
)

const (
	logHeadBytes = 1 << 20 // where an engine says what it loaded, and on what
	logTailBytes = 4 << 10
	logTailLines = 20
	logLineBytes = 64 << 10
	// A shorter secret would be found inside ordinary words and numbers.
	shortestSecret = 6
)

// engineLog passes an engine's output on without its secrets, and keeps its
// beginning and its end, in bounded memory.
type engineLog struct {
	out     io.Writer
	secrets []string
	written atomic.Int64
	// requests counts the lines that match requestLine, unless that is nil.
	requestLine *regexp.Regexp
	requests    atomic.Int64

	mu           sync.Mutex
	partial      []byte // a line that has not ended, and may stop inside a secret
	first, final []byte
	blamed       string // the line, of all so far, that best explains a failure
	serving      sync.Once
}

func newEngineLog(out io.Writer, secrets []string) *engineLog {
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < shortestSecret })
	return &engineLog{out: cmp.Or(out, io.Discard), secrets: secrets}
}

// Write never fails: an engine must not die because its log cannot be kept.
func (l *engineLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written.Add(int64(len(p)))
	l.partial = append(l.partial, p...)
	whole := bytes.LastIndexAny(l.partial, "\r\n") + 1
	if len(l.partial)-whole > logLineBytes {
		whole = len(l.partial)
	}
	l.keep(l.partial[:whole])
	l.partial = l.partial[:copy(l.partial, l.partial[whole:])]
	return len(p), nil
}

func (l *engineLog) keep(lines []byte) {
	if len(lines) == 0 {
		return
	}
	if len(l.secrets) > 0 {
		lines = []byte(l.mask(string(lines)))
	}
	if l.requestLine != nil {
		l.requests.Add(int64(len(l.requestLine.FindAllIndex(lines, -1))))
	}
	l.blamed = analysis.ErrorLine(l.blamed + "\n" + string(lines))
	l.first = append(l.first, lines[:min(len(lines), logHeadBytes-len(l.first))]...)
	l.final = append(l.final, lines[max(0, len(lines)-logTailBytes):]...)
	l.final = l.final[:copy(l.final, l.final[max(0, len(l.final)-logTailBytes):])]
	_, _ = l.out.Write(lines)
}

func (l *engineLog) mask(text string) string {
	for _, hidden := range l.secrets {
		text = strings.ReplaceAll(text, hidden, secret.Mask)
	}
	return text
}

// flush passes on a last line that has no end.
func (l *engineLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.keep(append(l.partial, '\n'))
		l.partial = nil
	}
}

// note adds a line of our own.
func (l *engineLog) note(text string) { _, _ = l.Write([]byte("assay: " + text + "\n")) }

// started forgets the errors that the engine has outlived.
func (l *engineLog) started() {
	l.serving.Do(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.blamed = ""
	})
}

func (l *engineLog) errorLine() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.blamed
}

func (l *engineLog) head() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.first)
}

func (l *engineLog) tail() string {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(l.final), "")), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
