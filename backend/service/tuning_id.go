package service

import (
	"fmt"
	"slices"
	"strings"

	"assay/backend/tune"
	"assay/internal/fault"
)

// TuningNamed returns the tuning whose ID, or its unique beginning, is the one ID given.
func (s *Service) TuningNamed(ids ...string) (report tune.Report, found bool, err error) {
	if len(ids) != 1 || !tune.IsID(ids[0]) {
		return report, false, nil
	}
	tunings, err := s.Tunings()
	tunings = slices.DeleteFunc(tunings, func(one tune.Report) bool { return !strings.HasPrefix(one.ID, ids[0]) })
	switch {
	case err != nil || len(tunings) == 0:
		return report, false, err
	case len(tunings) > 1:
		problem := fmt.Sprintf("%q begins the IDs of %d tunings", ids[0], len(tunings))
		return report, false, &fault.Input{Problem: problem, Fix: "give more of it"}
	}
	now, err := s.Tuning(tunings[0].ID)
	return now.Report, err == nil, err
}
