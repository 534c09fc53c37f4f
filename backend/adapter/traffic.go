package adapter

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
)

// Traffic is what a server has done for all its clients so far. What it does not count stays 0.
type Traffic struct {
	Read, Written int // tokens
	Requests      int
	// Tasks holds the number of each slot's latest task. Busy says that one of them is still at work.
	Tasks []int
	Busy  bool
}

// metric is a line of Prometheus's text format.
var metric = regexp.MustCompile(`(?m)^([a-z][\w:]*)(?:\{.*\})? (\S+)`)

// readMetrics returns the values of /metrics by name, each summed over its labels.
func readMetrics(ctx context.Context, server Endpoint) map[string]float64 {
	sums := map[string]float64{}
	for _, match := range metric.FindAllSubmatch(metricsText(ctx, server), -1) {
		if value, err := strconv.ParseFloat(string(match[2]), 64); err == nil {
			sums[string(match[1])] += value
		}
	}
	return sums
}

func metricsText(ctx context.Context, server Endpoint) []byte {
	ctx, cancel := context.WithTimeout(ctx, AskTimeout)
	defer cancel()
	text, _ := server.do(ctx, http.MethodGet, "/metrics", nil) // without them nothing is counted
	return text
}

// tokenCounters names each server's counters of tokens read and written.
var tokenCounters = [][2]string{
	{"llamacpp:prompt_tokens_total", "llamacpp:tokens_predicted_total"},
	{"vllm:prompt_tokens_total", "vllm:generation_tokens_total"},
	{"sglang:prompt_tokens_total", "sglang:generation_tokens_total"},
}

func countedTraffic(ctx context.Context, server Endpoint) (Traffic, bool) {
	metrics := readMetrics(ctx, server)
	for _, names := range tokenCounters {
		if written, counts := metrics[names[1]]; counts {
			return Traffic{Read: int(metrics[names[0]]), Written: int(written)}, true
		}
	}
	return Traffic{}, false
}

// serverTraffic asks the llama-server that does the work, if there is one. That
// counts tokens only with --metrics, but shows its slots by default.
func serverTraffic(ctx context.Context, s *Server) (Traffic, bool) {
	llama := s.Facts.llama
	if llama == nil {
		return countedTraffic(ctx, s.Endpoint)
	}
	traffic, counted := countedTraffic(ctx, *llama)
	var slots []struct {
		Task int  `json:"id_task"`
		Busy bool `json:"is_processing"`
	}
	_ = llama.get(ctx, "/slots", &slots) // they may be turned off
	for _, slot := range slots {
		traffic.Tasks = append(traffic.Tasks, slot.Task)
		traffic.Busy = traffic.Busy || slot.Busy
	}
	return traffic, counted || len(slots) > 0
}
