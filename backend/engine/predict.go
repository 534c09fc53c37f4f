package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"assay/backend/adapter"
	"assay/backend/record"
)

// predictTimeout lets a large model on a CPU read a few hundred tokens.
const predictTimeout = 10 * time.Minute

// Tokenize returns the tokens of plain text. Special adds those that open any text.
func (s *Server) Tokenize(ctx context.Context, text string, special bool) ([]int, error) {
	if s.kind.Tokenize == nil {
		return nil, s.noPredictions()
	}
	ctx, cancel := context.WithTimeout(ctx, adapter.AskTimeout)
	defer cancel()
	return s.kind.Tokenize(ctx, &s.api, text, special)
}

// Predict lists the likeliest tokens after a prefix. The list is empty where the engine gives none.
func (s *Server) Predict(ctx context.Context, prefix adapter.Prefix) (record.Prediction, error) {
	if s.kind.Predict == nil {
		return record.Prediction{}, s.noPredictions()
	}
	ctx, cancel := context.WithTimeout(ctx, predictTimeout)
	defer cancel()
	return s.kind.Predict(ctx, &s.api, prefix)
}

func (s *Server) noPredictions() error {
	if s.kind.Generic() {
		return errors.New("this server is not known to give log-probabilities for plain text")
	}
	return fmt.Errorf("%s is not known to give log-probabilities for plain text", s.kind.Label)
}
