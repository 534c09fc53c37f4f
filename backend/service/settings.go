package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/store"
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
	value, _ := s.store.Setting(key)
	return value
}

// SetPreference stores one of a preference's values.
func (s *Service) SetPreference(key, value string) error {
	if !slices.Contains(preferenceValues[key], value) {
		return &fault.Input{Problem: fmt.Sprintf("%q is not a value of the setting %q", value, key)}
	}
	return s.store.SetSetting(key, value)
}

// Settings that hold one item a line, latest first.
const (
	recentRecipes    = "recent-recipes"
	recentSuites     = "recent-suites"
	modelFolders     = store.ModelFolders
	approvedPrograms = "approved-programs"
)

// remembered is empty when the store fails: less is then offered, and nothing is approved.
func (s *Service) remembered(list string) []string {
	return lo.Compact(strings.Split(s.Preference(list), "\n"))
}

func (s *Service) remember(list, item string) error { return s.putFirst(list, item, []string{item}) }

func (s *Service) forget(list, item string) error { return s.putFirst(list, item, nil) }

// putFirst takes an item out of a list, and puts others at its head.
func (s *Service) putFirst(list, without string, head []string) error {
	const most = 100
	stored, err := s.store.Setting(list)
	if err != nil {
		return err
	}
	items := slices.Concat(head, lo.Without(strings.Split(stored, "\n"), without, ""))
	return s.store.SetSetting(list, strings.Join(lo.Slice(items, 0, most), "\n"))
}
