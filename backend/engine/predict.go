package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/record"
)

// predictTimeout lets a large model on a CPU read a few hundred tokens.
const predictTimeout = 10 * time.Minute

// notANumber is how Go's and Python's JSON encoders refuse to send a NaN.
var notANumber = regexp.MustCompile(`unsupported value: NaN|not JSON compliant: nan`)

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
	predicted, err := s.kind.Predict(ctx, &s.api, prefix)
	if adapter.Status(err) != 0 && notANumber.MatchString(err.Error()) {
		return record.Prediction{NaN: true}, nil
	}
	return predicted, s.blameExit(err)
}

// blameExit gives, for the failure of a request that ended a launched engine, the reason from its log.
func (s *Server) blameExit(err error) error {
	const notice = time.Second
	if err == nil || s.process == nil || adapter.Status(err) != 0 || errors.Is(err, context.Canceled) {
		return err
	}
	select {
	case <-s.Exited():
		failure := analysis.Diagnose(s.ExitError().Error())
		return errors.New(strings.ReplaceAll(failure.String(), "\n", ". "))
	case <-time.After(notice):
		return err
	}
}

func (s *Server) noPredictions() error {
	if s.kind.Generic() {
		return errors.New("this server is not known to give log-probabilities for plain text")
	}
	return fmt.Errorf("%s is not known to give log-probabilities for plain text", s.kind.Label)
}
