package scripted

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// Main runs the server as a program that a recipe of kind openai can launch
// with ["--port", "{port}"]. It returns only on an error. A test binary can
// call it from TestMain to stand in for an engine.
func Main(args []string) error {
	var script Script
	flags := flag.NewFlagSet("scripted", flag.ContinueOnError)
	port := flags.String("port", "0", "loopback port")
	flags.DurationVar(&script.TTFT, "ttft", 0, "time to the first token")
	flags.DurationVar(&script.Interval, "interval", 0, "time from one token to the next")
	flags.IntVar(&script.Tokens, "tokens", 0, "tokens of an answer")
	flags.IntVar(&script.Burst, "burst", 0, "chunks in one write")
	flags.IntVar(&script.PerChunk, "per-chunk", 0, "tokens in one chunk")
	flags.IntVar(&script.Reasoning, "reasoning", 0, "tokens of reasoning that open an answer")
	flags.StringVar((*string)(&script.Usage), "usage", "", "last or never; by default every chunk has it")
	flags.IntVar(&script.CachedTokens, "cached", 0, "cached tokens to report")
	flags.BoolVar(&script.HideCache, "hide-cache", false, "report no cached tokens")
	flags.IntVar(&script.Slots, "slots", 0, "requests served at once")
	flags.StringVar(&script.APIKey, "api-key", "", "key to require")
	flags.Func("answers", "JSON file that maps a part of a prompt to its answer", script.readAnswers)
	load := flags.Duration("load", 0, "time before it listens")
	say := flags.String("say", "", "a line to log at the start")
	dieAt := flags.Int("die-at", 0, "exit with status 3 on this chat request, from 1")
	ignoreTerm := flags.Bool("ignore-term", false, "ignore SIGTERM")
	flood := flags.Bool("flood", false, "log without end")
	spin := flags.Bool("spin", false, "keep a core busy, also between requests")
	if err := flags.Parse(args); err != nil {
		return err
	}

	script.Status = func(n int) int {
		if n == *dieAt {
			fmt.Println("scripted: dying as told")
			os.Exit(3)
		}
		return 0
	}
	if *ignoreTerm {
		signal.Ignore(syscall.SIGTERM)
	}
	if *say != "" {
		fmt.Println(*say)
	}
	if *flood {
		go floodLog()
	}
	if *spin {
		go func() {
			for {
				_ = time.Now()
			}
		}()
	}
	time.Sleep(*load)
	listener, err := net.Listen("tcp", "127.0.0.1:"+*port)
	if err != nil {
		return err
	}
	fmt.Printf("scripted: listening on http://%s\n", listener.Addr())
	server := http.Server{Handler: New(script), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

func (s *Script) readAnswers(path string) error {
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var answers map[string]string
	s.Answer = func(prompt string) string {
		for part, answer := range answers {
			if strings.Contains(prompt, part) {
				return answer
			}
		}
		return ""
	}
	return json.Unmarshal(raw, &answers)
}

func floodLog() {
	lines := strings.Repeat("scripted: a line that says nothing, again and again\n", 1000)
	for {
		fmt.Print(lines)
	}
}
