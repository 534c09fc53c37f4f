package bundle

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"assay/backend/record"
)

// events streams a run's raw events from the zip. A pass ends before the first that is malformed.
func (a *archive) events(id string) (record.Events, error) {
	requests, err := a.charge(runPath(id, requestsFile))
	if err != nil {
		return record.Events{}, err
	}
	if _, err := a.charge(runPath(id, telemetryFile)); err != nil {
		return record.Events{}, err
	}
	var failure error
	return sound(record.Events{
		Requests: decodeLines[record.Request](a, runPath(id, requestsFile), &failure),
		Samples:  decodeLines[record.Sample](a, runPath(id, telemetryFile), &failure),
		Count:    int(requests.lines), Err: func() error { return failure },
	}, func(problem string) error { return a.malformed("runs/"+id, problem) }), nil
}

func decodeLines[T any](a *archive, path string, failure *error) iter.Seq[T] {
	return func(yield func(T) bool) {
		file, err := a.files[path].Open()
		if err != nil {
			*failure = a.damaged(path, err)
			return
		}
		defer file.Close()
		for reader, number := bufio.NewReaderSize(file, 64<<10), 1; err == nil; number++ {
			var line []byte
			if line, err = reader.ReadBytes('\n'); len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			var value T
			if err := json.Unmarshal(line, &value); err != nil {
				*failure = a.malformed(path, fmt.Sprintf("line %d: %v", number, err))
				return
			}
			if !yield(value) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			*failure = a.damaged(path, err)
		}
	}
}

// sound ends a pass before the first event that a bundle may not hold.
func sound(events record.Events, refuse func(problem string) error) record.Events {
	var failure error
	checked := events
	checked.Err = func() error { return cmp.Or(events.Err(), failure) }
	checked.Requests = func(yield func(record.Request) bool) {
		before := -1
		for request := range events.Requests {
			if problem := requestProblem(request, before); problem != "" {
				failure = refuse(problem)
				return
			}
			if before = request.Seq; !yield(request) {
				return
			}
		}
	}
	checked.Samples = func(yield func(record.Sample) bool) {
		for sample := range events.Samples {
			if !within(sample.At, maxTime) {
				failure = refuse("a telemetry sample has a time that is out of range")
				return
			}
			if !yield(sample) {
				return
			}
		}
	}
	return checked
}
