//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/internal/testkit/scripted"
)

// trial is one client's work against the scripted server, beside what the server did.
type trial struct {
	result
	client client
	truths []truth // of the job's requests, without any warm-up
	// perToken is the client's CPU time from the start of its second round to the
	// start of its last, over the tokens sent meanwhile. It needs three rounds.
	perToken time.Duration
}

type cpuReading struct {
	at  time.Time
	cpu time.Duration
}

// truth is what the server did for a request, and by which of its scripts.
type truth struct {
	scripted.Truth
	script int
}

// stage is a server that plays its scripts in turn at 200 tokens a second, and
// reads the client's CPU time as each request arrives.
type stage struct {
	job   job
	plays []*scripted.Server

	mu       sync.Mutex
	turn     int
	readings []cpuReading
}

func newStage(j job, scripts []scripted.Script) *stage {
	s := &stage{job: j}
	for _, script := range scripts {
		script.TTFT, script.Interval, script.Tokens = 50*time.Millisecond, 5*time.Millisecond, j.tokens
		if j.rounds >= 3 {
			script.Status = s.readCPU
		}
		s.plays = append(s.plays, scripted.New(script))
	}
	return s
}

func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	play := s.plays[s.turn%len(s.plays)]
	if r.Method == http.MethodPost {
		s.turn++
	}
	s.mu.Unlock()
	play.ServeHTTP(w, r)
}

func (s *stage) readCPU(int) (status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readings = append(s.readings, cpuReading{time.Now(), s.job.meter.cpu()})
	return 0
}

func (s *stage) truths() []truth {
	var all []truth
	for i, play := range s.plays {
		for _, played := range play.Truths() {
			all = append(all, truth{played, i})
		}
	}
	slices.SortFunc(all, func(a, b truth) int { return a.Arrived.Compare(b.Arrived) })
	return all
}

func (b *bench) play(ctx context.Context, c client, j job, scripts ...scripted.Script) (trial, error) {
	log.Printf("%s: %d rounds of %d at once", c.name, j.rounds, j.streams)
	j.meter = new(meter)
	stage := newStage(j, scripts)
	server := httptest.NewServer(stage)
	j.url = server.URL
	measured, err := b.do(ctx, c, j)
	server.Close()
	if err != nil {
		return trial{}, err
	}

	truths, readings := stage.truths(), stage.readings
	if len(truths) < j.requests() {
		return trial{}, fmt.Errorf("%s made %d of %d requests", c.name, len(truths), j.requests())
	}
	t := trial{result: measured, client: c, truths: truths[len(truths)-j.requests():]}
	if len(readings) > 0 {
		from, to := readings[len(readings)-j.requests()+j.streams], readings[len(readings)-j.streams]
		t.perToken = (to.cpu - from.cpu) / time.Duration(max(tokensBetween(truths, from.at, to.at), 1))
	}
	return t, nil
}

// playAll counts tokens in every chunk for every client, so that all read the same bytes.
func (b *bench) playAll(ctx context.Context, clients []client, j job) ([]trial, error) {
	var trials []trial
	for _, c := range clients {
		t, err := b.play(ctx, c, j, scripted.Script{})
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
}

func tokensBetween(truths []truth, from, to time.Time) (count int) {
	for _, truth := range truths {
		count += lo.CountBy(truth.Tokens, func(at time.Duration) bool {
			return at >= from.Sub(truth.Arrived) && at < to.Sub(truth.Arrived)
		})
	}
	return count
}

// trueRate is the tokens after the server's first write, over the time from it to the last.
func trueRate(truth truth) float64 {
	first, last := truth.Tokens[0], truth.Tokens[len(truth.Tokens)-1]
	return float64(len(truth.Tokens)-lo.Count(truth.Tokens, first)) / (last - first).Seconds()
}

// rateErrorPct compares means over the requests, since peers do not say which was which.
func (t trial) rateErrorPct() float64 {
	return 100 * (lo.Mean(t.rates)/lo.MeanBy(t.truths, trueRate) - 1)
}

func (t trial) ttftErrorMs() float64 {
	return lo.Mean(t.ttftsMs) - lo.MeanBy(t.truths, func(truth truth) float64 { return truth.Tokens[0].Seconds() * 1000 })
}

// lightestPeer is the least that a peer has of something, if any peer ran.
func lightestPeer(trials []trial, of func(trial) float64) (float64, bool) {
	values := lo.FilterMap(trials, func(t trial, _ int) (float64, bool) { return of(t), t.client.peer })
	return lo.Min(values), len(values) > 0
}
