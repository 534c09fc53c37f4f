package store

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

var errUnreadable = errors.New("a stored value cannot be read")

func encodeJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func decodeJSON(text []byte, into any) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return nil
}

func encodeChunks(chunks []record.Chunk) []byte {
	packed := make([]byte, 0, 5*len(chunks))
	var before time.Duration
	for _, chunk := range chunks {
		packed = binary.AppendVarint(packed, int64(chunk.At-before))
		packed = binary.AppendVarint(packed, int64(chunk.Tokens))
		before = chunk.At
	}
	return packed
}

func decodeChunks(packed []byte) ([]record.Chunk, error) {
	var chunks []record.Chunk
	var at time.Duration
	for reader := bytes.NewReader(packed); reader.Len() > 0; {
		gap, gapErr := binary.ReadVarint(reader)
		tokens, tokensErr := binary.ReadVarint(reader)
		if gapErr != nil || tokensErr != nil {
			return nil, fmt.Errorf("%w: token times", errUnreadable)
		}
		at += time.Duration(gap)
		chunks = append(chunks, record.Chunk{At: at, Tokens: int(tokens)})
	}
	return chunks, nil
}

// A deflater holds a megabyte, so it is reused.
var deflaters = sync.Pool{New: func() any { return lo.Must(flate.NewWriter(nil, flate.BestSpeed)) }}

// pack deflates a value's JSON.
func pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(&packed)
	err := errors.Join(json.NewEncoder(deflater).Encode(value), deflater.Close())
	return packed.Bytes(), err
}

func unpack(packed []byte, into any) error {
	text, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return decodeJSON(text, into)
}

func encodeSamples(samples []record.Sample) ([]byte, error) { return pack(samples) }

func decodeSamples(packed []byte) (samples []record.Sample, err error) {
	if err = unpack(packed, &samples); err != nil {
		return nil, fmt.Errorf("telemetry: %w", err)
	}
	return samples, nil
}
