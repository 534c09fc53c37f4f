package store

// List names a set of things that the user has opened, added or approved.
type List string

// The lists.
const (
	RecentRecipes    List = "recent-recipes"
	RecentSuites     List = "recent-suites"
	ModelFolders     List = "model-folders"
	ApprovedPrograms List = "approved-programs"
)

// Remembered returns a list's items, the latest first.
func (s *Store) Remembered(list List) ([]string, error) {
	items, err := column[string](s.db, `SELECT item FROM remembered WHERE list = ? ORDER BY n DESC`, list)
	return items, s.explain(err)
}

// Remember puts an item at the head of a list.
func (s *Store) Remember(list List, item string) error {
	return s.exec(`INSERT OR REPLACE INTO remembered (list, item) VALUES (?, ?)`, list, item)
}

// Forget takes an item out of a list.
func (s *Store) Forget(list List, item string) error {
	return s.exec(`DELETE FROM remembered WHERE list = ? AND item = ?`, list, item)
}
