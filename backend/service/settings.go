package service

import (
	"fmt"
	"slices"

	"assay/internal/fault"
)

// The preferences. They are in the store because the port, and with it the
// browser's own storage, changes with each start.
const (
	Theme = "theme"
	Quiet = "quiet"
)

var preferenceValues = map[string][]string{
	Theme: {"", "light", "dark"},
	Quiet: {"", "on"},
}

// Preference gives the default when the store fails, so that the page saying so can still be drawn.
func (s *Service) Preference(key string) string {
	value, _ := s.ws.Store.Setting(key)
	return value
}

// SetPreference stores one of a preference's values.
func (s *Service) SetPreference(key, value string) error {
	if !slices.Contains(preferenceValues[key], value) {
		return &fault.Input{Problem: fmt.Sprintf("%q is not a value of the setting %q", value, key)}
	}
	return s.ws.Store.SetSetting(key, value)
}
