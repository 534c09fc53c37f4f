//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

// recorder sends a growing conversation to a server directly and through `assay record`, in turn.
func (b *bench) recorder(ctx context.Context) error {
	const turns, turnBytes, mostMs = 120, 4 << 10, 2
	server := httptest.NewServer(scripted.New(scripted.Script{TTFT: 50 * time.Millisecond, Tokens: 4}))
	defer server.Close()
	command := exec.CommandContext(ctx, b.assay, "record", "--url", server.URL,
		"-o", filepath.Join(b.work, "recording.jsonl"), "--home", filepath.Join(b.work, "recorder"))
	notes, err := command.StderrPipe()
	if err = errors.Join(err, command.Start()); err != nil {
		return err
	}
	defer func() {
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait() // its account of the session is not the point
	}()
	address := ""
	for lines := bufio.NewScanner(notes); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "ANTHROPIC_BASE_URL=")
	}
	if address == "" {
		return errors.New("assay record did not start")
	}
	go func() { _, _ = io.Copy(io.Discard, notes) }()

	var chat []record.Message
	var added []float64
	for turn := range turns {
		chat = append(chat, record.Message{Role: record.RoleUser, Content: fmt.Sprint(turn, suite.Text(turnBytes))})
		body, err := json.Marshal(map[string]any{"model": "m", "stream": true, "messages": chat})
		direct, directErr := firstBytes(ctx, server.URL, body)
		recorded, recordedErr := firstBytes(ctx, address, body)
		if err := errors.Join(err, directErr, recordedErr); err != nil {
			return err
		}
		added = append(added, (recorded-direct).Seconds()*1000)
		chat = append(chat, record.Message{Role: record.RoleAssistant, Content: fmt.Sprint("Answer ", turn)})
	}
	ms := func(added []float64) string { return fmt.Sprintf("%.2f ms", median(added)) }
	b.section("What the recorder adds to a first token", table{
		{"requests", "median"}, {"up to 80 KiB", ms(added[:20])}, {"400 to 480 KiB", ms(added[100:])}, {"all", ms(added)},
	})
	b.judge("the recorder's delay of a first token", "under 2 ms", ms(added), median(added) < mostMs)
	return nil
}

// firstBytes is the wait for the first event that holds a token.
func firstBytes(ctx context.Context, address string, body []byte) (time.Duration, error) {
	time.Sleep(50 * time.Millisecond) // an agent runs its tool meanwhile
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	sent := time.Now()
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	for lines := bufio.NewScanner(answer.Body); lines.Scan(); {
		if line := lines.Text(); strings.Contains(line, `"content":"`) && !strings.Contains(line, `"content":""`) {
			waited := time.Since(sent)
			_, err = io.Copy(io.Discard, answer.Body)
			return waited, err
		}
	}
	return 0, fmt.Errorf("%s answered %s, and no token", address, answer.Status)
}
