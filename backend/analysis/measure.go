package analysis

import (
	"math"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

const (
	// windowTokens ends the window of the headline decode rate.
	windowTokens = 100
	// A stretch of an answer came at once when it was faster than this and took
	// less than burstShare of the wait for it.
	burstTokS  = 1000
	burstShare = 0.1
	// maxGaps bounds InterTokenMs against an engine that claims absurd counts.
	maxGaps = 1 << 20
)

// atOnce says whether the tokens between two arrivals were delivered together,
// though it took several reads.
func atOnce(from, to arrival, sent time.Duration) bool {
	span := (to.at - from.at).Seconds()
	return span <= 0 || (to.total-from.total > burstTokS*span && span < burstShare*(to.at-sent).Seconds())
}

// heldBack says that the answer came in far less time than the engine took to
// write it, after a wait long enough to have hidden the rest.
func heldBack(first, last arrival, sent time.Duration, engineMs float64) bool {
	const jitterMs = 100
	span := milliseconds(last.at - first.at)
	hidden := engineMs - span
	return span < engineMs/3 && hidden > jitterMs && milliseconds(first.at-sent) >= hidden
}

// decodeRates returns the headline rate and the rate to the last token; both
// are nil for an answer that arrived at once.
func (s stream) decodeRates(request record.Request) (window, full *float64) {
	if len(s.arrivals) < 2 {
		return nil, nil
	}
	first, end := s.window()
	last := s.arrivals[len(s.arrivals)-1]
	// An engine's own clock can expose a burst, or vouch for a rate that looks like one.
	own := request.Engine.DecodeMs
	if own != nil && heldBack(first, last, request.Sent, *own) {
		return nil, nil
	}
	if vouched := own != nil && *own > 0 && milliseconds(last.at-first.at) >= *own/2; !vouched && atOnce(first, end, request.Sent) {
		if atOnce(end, last, request.Sent) {
			return nil, nil
		}
		first, end = end, last // the opening burst is the first chunk, and holds token 100
	}
	return rateBetween(first, end), rateBetween(first, last)
}

func rateBetween(from, to arrival) *float64 {
	return stats.Ratio(to.total-from.total, (to.at - from.at).Seconds())
}

// gaps calls visit with each interval between chunks, shared among the chunk's tokens.
func (s stream) gaps(visit func(ms float64, tokens int)) {
	for i := 1; i < len(s.arrivals); i++ {
		tokens := s.arrivals[i].total - s.arrivals[i-1].total
		if gap := stats.Ratio(milliseconds(s.arrivals[i].at-s.arrivals[i-1].at), tokens); gap != nil {
			visit(*gap, int(min(max(math.Round(tokens), 1), maxGaps)))
		}
	}
}

// InterTokenMs returns the wait for each token after the first chunk. The
// tokens of one chunk share its interval equally. An answer that arrived at
// once has none.
func InterTokenMs(request record.Request) []float64 {
	s := readStream(request)
	if window, _ := s.decodeRates(request); window == nil {
		return nil
	}
	var waits []float64
	s.gaps(func(ms float64, tokens int) {
		for range min(tokens, maxGaps-len(waits)) {
			waits = append(waits, ms)
		}
	})
	return waits
}

// Measure returns the numbers of one request. One that failed or was aborted has none.
func Measure(request record.Request) RequestResult {
	return measure(request, readStream(request), ReadText(request))
}

func measure(request record.Request, s stream, text record.TextFacts) RequestResult {
	result := measureAnswer(request, s, text)
	if request.Turn != nil {
		result.charge(*request.Turn, request.Others)
	}
	return result
}

func measureAnswer(request record.Request, s stream, text record.TextFacts) RequestResult {
	result := RequestResult{
		Seq: request.Seq, ID: request.Prompt.ID, Variant: request.Prompt.Variant,
		Workload: request.Prompt.Workload, HeldOut: request.Prompt.HeldOut, Level: request.Level,
		PromptTokens: request.PromptTokens, OutputTokens: request.OutputTokens, CachedTokens: request.CachedTokens,
		Finish: request.Finish, Aborted: request.Aborted, TurnResult: measureTurn(request),
	}
	if counts := request.Engine; counts.Drafted != nil && counts.Accepted != nil {
		result.Drafted, result.Accepted = *counts.Drafted, *counts.Accepted
	}
	if request.Aborted {
		return result
	}
	if request.Error != "" {
		result.Error = new(request.Error)
		return result
	}
	result.Engine, result.OutputSHA256 = request.Engine, request.OutputSHA256
	result.Overlap, result.Correct, result.ToolCall = text.Overlap, text.Correct, text.ToolCall
	if len(s.arrivals) == 0 {
		// The one token of a prefill test may make no text, and then ends the request.
		if onlyReads(request.Level, request.Prompt.Workload) && lo.FromPtr(request.OutputTokens) == 1 {
			result.TTFTMs = stats.Ratio(milliseconds(request.Ended-request.Sent), 1)
			result.keepTested(request, s)
		}
		return result
	}
	wait := s.arrivals[0].at - request.Sent
	result.TTFTMs = stats.Ratio(milliseconds(wait), 1)
	result.DecodeTokS, result.DecodeFullTokS = s.decodeRates(request)
	result.WallTokS = stats.Ratio(s.tokens, (max(request.Ended, s.arrivals[len(s.arrivals)-1].at) - request.Sent).Seconds())
	if s.hidden+s.notes == 0 && !mayHoldCached(request) { // hidden tokens and notes are in the wait too
		result.PrefillTokS = stats.Ratio(float64(lo.FromPtr(request.PromptTokens)-lo.FromPtr(request.CachedTokens)), wait.Seconds())
	}
	result.EngineDecodeTokS = stats.Ratio(float64(lo.FromPtr(request.OutputTokens)-1), lo.FromPtr(request.Engine.DecodeMs)/1000)
	result.keepTested(request, s)
	return result
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Overflows says that a request's tokens do not fit a context of this size, so the engine dropped some on the way.
func Overflows(request record.Request, contextTokens *int) bool {
	// The last token is never read back.
	held := lo.FromPtr(request.PromptTokens) + lo.FromPtr(request.OutputTokens) - 1
	return contextTokens != nil && held > *contextTokens
}
