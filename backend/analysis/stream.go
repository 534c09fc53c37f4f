package analysis

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	// tolerance is the error that a rate may have, as far as the counts can tell, and still be quoted.
	tolerance = 0.02
	// unlikePace is the difference in pace from which an uncounted opening is not the model's.
	unlikePace = 0.25
)

// arrival is what one read brought. Events in one read have no interval
// between them, so they count as one chunk.
type arrival struct {
	at    time.Duration
	total float64 // tokens so far
}

// stream is an answer's arrivals.
type stream struct {
	arrivals []arrival
	tokens   float64 // all that were generated
	sent     time.Duration
	counts
}

// counts says how far an answer's chunks stand for its tokens.
type counts struct {
	// estimated says that the engine did not count each chunk, and doubtful that the rate may so be beyond the tolerance.
	estimated, doubtful bool
	// hidden tokens were counted but not streamed. Chunks that were streamed but not counted are thoughts, or else notes.
	hidden, thoughts, notes int
}

func readStream(request record.Request) stream {
	tally := lo.FromPtr(request.Tally)
	s := stream{sent: request.Sent, counts: counts{hidden: tally.Hidden}}
	chunks, lengths := request.Chunks, tally.ChunkBytes
	var countedRate float64
	if n := tally.Uncounted; n > 0 && n < len(chunks) {
		// Reasoning comes at the model's pace. What does not is a proxy's, such as its notes on loading.
		countedRate = rateOver(chunks[n:])
		if s.thoughts = n; !within(float64(n)/(chunks[n].At-chunks[0].At).Seconds(), countedRate, unlikePace) {
			s.thoughts, s.notes, chunks, lengths = 0, n, chunks[n:], nil
		}
	}
	sizes := lo.Map(chunks, func(chunk record.Chunk, _ int) float64 { return float64(max(chunk.Tokens, 0)) })
	streamed, count := lo.Sum(sizes), float64(lo.FromPtr(request.OutputTokens)+s.thoughts)
	s.tokens = max(count, streamed)

	unplaced := count - streamed
	if unplaced >= float64(s.hidden) {
		unplaced -= float64(s.hidden)
	}
	// The token that ends an answer is counted, but has no text and so no chunk.
	if request.Counting == record.CountedPerChunk || streamed == 0 || unplaced == 1 && request.Finish != "length" {
		unplaced = 0
	}
	if unplaced > 0 {
		spread(sizes, lengths, unplaced)
	}
	s.arrivals = accumulate(chunks, sizes)
	s.estimated = unplaced != 0 || s.thoughts > 0
	if len(s.arrivals) > 1 {
		from, to := s.window()
		s.doubtful = s.notes > 0 || math.Abs(unplaced)-float64(tally.Markers) > tolerance*(to.total-from.total) ||
			s.thoughts > 0 && !within(lo.FromPtr(rateBetween(from, to)), countedRate, tolerance)
	}
	return s
}

// Arrivals yields the time of each read of an answer, and the tokens so far: the curve that its rates are taken from.
func Arrivals(request record.Request) iter.Seq2[time.Duration, float64] {
	return func(yield func(time.Duration, float64) bool) {
		for _, one := range readStream(request).arrivals {
			if !yield(one.at, one.total) {
				return
			}
		}
	}
}

func within(value, of, share float64) bool { return math.Abs(value-of) <= share*of }

func rateOver(chunks []record.Chunk) float64 {
	tokens := lo.SumBy(chunks[1:], func(chunk record.Chunk) int { return chunk.Tokens })
	return float64(tokens) / (chunks[len(chunks)-1].At - chunks[0].At).Seconds()
}

// spread shares out tokens that the engine counted in no chunk, by the length of the chunks' text.
// Chunks far longer than a token take them all if they can: one word is not twice another for being longer.
func spread(sizes []float64, lengths []int, tokens float64) {
	const long, enough = 3, 0.75
	weights := slices.Clone(sizes)
	if total := float64(lo.Sum(lengths)); len(lengths) == len(sizes) && total > 0 {
		token := total / (lo.Sum(sizes) + tokens)
		weights = lo.Map(lengths, func(length, _ int) float64 { return float64(length) / token })
		excess := make([]float64, len(weights))
		for i, weight := range weights {
			if weight >= long {
				excess[i] = weight - 1
			}
		}
		if lo.Sum(excess) >= enough*tokens {
			weights = excess
		}
	}
	whole := lo.Sum(weights)
	for i := range sizes {
		sizes[i] += tokens * weights[i] / whole
	}
}

func accumulate(chunks []record.Chunk, sizes []float64) []arrival {
	arrivals, total := make([]arrival, 0, len(chunks)), 0.0
	for i, chunk := range chunks {
		total += sizes[i]
		switch last := len(arrivals) - 1; {
		case sizes[i] == 0:
		case last >= 0 && chunk.At <= arrivals[last].at:
			arrivals[last].total = total
		default:
			arrivals = append(arrivals, arrival{chunk.At, total})
		}
	}
	return arrivals
}

// window returns the arrivals between which the headline rate is taken. There must be two.
func (s stream) window() (from, to arrival) {
	rest := s.arrivals[s.opening():]
	to = rest[len(rest)-1]
	if i := slices.IndexFunc(rest, func(a arrival) bool { return a.total >= windowTokens }); i > 0 {
		to = rest[i]
	}
	return rest[0], to
}

// opening is the index of the arrival that ends the first chunk. Tokens that a
// proxy held back and then let go together are one chunk, in however many reads.
func (s stream) opening() int {
	const burst, least = 20, 2 // times the pace of the rest; tokens
	first, last := s.arrivals[0], s.arrivals[len(s.arrivals)-1]
	end := 0
	for i, a := range s.arrivals[1 : len(s.arrivals)-1] {
		before := s.arrivals[i]
		if (a.total-before.total)*(last.at-a.at).Seconds() < burst*(last.total-a.total)*(a.at-before.at).Seconds() {
			break
		}
		end = i + 1
	}
	if held := s.arrivals[end]; held.total-first.total < least || last.total-held.total < burst || !atOnce(first, held, s.sent) {
		return 0
	}
	return end
}
