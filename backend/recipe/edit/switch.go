package edit

import (
	"cmp"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/internal/suggest"
)

// switchedKeys lists, for the choice of an engine kind and of a lane, the keys that it removes or sets.
var switchedKeys = map[string][]string{
	"kind": {"command", "build", "url"},
	"lane": append([]string{"suite"}, recipe.LaneKeys...),
}

// Apply makes a change. Switching back to an engine kind or a lane brings back the keys that it had.
func (d *Draft) Apply(change Change) error {
	source, err := Apply(d.Source, change)
	if err != nil {
		return err
	}
	if switchedKeys[change.Op] == nil {
		d.Source = source
		return nil
	}
	r := lo.Must(Open(d.Source)) // Apply has opened it
	// Where the text names no lane, Name is the one that the form showed.
	from := cmp.Or(r.Text(change.Table, change.Op), change.Name)
	if change.Op == "kind" {
		from = string(r.Kind(change.Table))
	}
	table := change.Table
	if strings.Contains(table, ".") { // an arm's or a guard's place can change
		table = cmp.Or(r.Text(table, "name"), table)
	}
	under := func(choice string) string { return strings.Join([]string{change.Op, table, suggest.Fold(choice)}, " ") }
	d.Left = lo.Assign(d.Left, map[string]string{under(from): d.Source})
	if earlier, found := d.Left[under(change.Value)]; found {
		away := change
		away.Value = from
		if untouched, _ := Apply(earlier, away); untouched == d.Source {
			source = earlier // with the comments and the order of its lines
		} else {
			source = withKeysOf(earlier, source, change.Table, switchedKeys[change.Op])
		}
	}
	d.Source = source
	return nil
}

// withKeysOf returns source with some keys of a table as they are in an earlier text.
func withKeysOf(earlier, source, table string, keys []string) string {
	then, err := Open(earlier)
	if err != nil {
		return source
	}
	now := lo.Must(Open(source))
	for _, key := range keys {
		if value := then.at(table, key); value != nil {
			now.put(table, key, then.doc.Written(value))
		} else {
			now.remove(table, key)
		}
	}
	restored, err := now.doc.Source()
	return lo.Ternary(err == nil, restored, source)
}
