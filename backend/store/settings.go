package store

import "github.com/samber/lo"

// Setting returns a stored preference, or "" if there is none.
func (s *Store) Setting(key string) (string, error) {
	values, err := column[string](s.db, `SELECT value FROM settings WHERE key = ?`, key)
	return lo.FirstOrEmpty(values), s.explain(err)
}

// SetSetting stores a preference.
func (s *Store) SetSetting(key, value string) error {
	return s.exec(`INSERT OR REPLACE INTO settings VALUES (?, ?)`, key, value)
}
