package importer

import (
	"errors"
	"math"
	"time"

	"assay/backend/record"
)

const (
	// maxChunks bounds one answer, and maxSeconds one time in it.
	maxChunks  = 1 << 20
	maxSeconds = 1e5
	maxTokens  = 10_000_000 // of one request
)

func seconds(value float64) time.Duration { return time.Duration(math.Round(value * 1e9)) }

// elapsed is the length of a whole benchmark.
func elapsed(value float64) time.Duration { return seconds(min(value, 100*maxSeconds)) }

// chunksAt turns the times of an answer's events, in seconds since it was sent, into chunks.
func chunksAt(sent time.Duration, offsets []float64) ([]record.Chunk, error) {
	if len(offsets) > maxChunks {
		return nil, errors.New("it has over a million token times")
	}
	chunks := make([]record.Chunk, len(offsets))
	for i, offset := range offsets {
		if offset <= 0 || offset > maxSeconds || i > 0 && offset < offsets[i-1] {
			return nil, errors.New("its token times run backwards or are impossible")
		}
		chunks[i] = record.Chunk{At: sent + seconds(offset), Tokens: 1}
	}
	return chunks, nil
}

// finish fills in what every imported request needs. Texts stay in the file:
// without the prompts they could be checked for nothing.
func finish(request record.Request, took float64) record.Request {
	request.Phase, request.Stated = record.Timed, &record.TextFacts{}
	request.Ended = request.Sent + seconds(min(took, maxSeconds))
	if n := len(request.Chunks); n > 0 {
		request.Ended = max(request.Ended, request.Chunks[n-1].At)
	}
	if request.Counting == "" {
		request.Counting = record.NotCounted
		if request.OutputTokens != nil {
			request.Counting = record.CountedInTotal
		}
	}
	return request
}

// nextSent lays requests end to end, for a file that does not say when each was sent.
func (r *result) nextSent() time.Duration {
	if len(r.Requests) == 0 {
		return 0
	}
	return min(r.Requests[len(r.Requests)-1].Ended, elapsed(maxValue))
}
