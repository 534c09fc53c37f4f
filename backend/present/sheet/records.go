package sheet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"
)

func writeJSONLines[Row any](w io.Writer, columns []column[Row], rows []Row) error {
	for _, row := range rows {
		object := lo.SliceToMap(columns, func(c column[Row]) (string, any) { return c.name, c.value(row) })
		if err := json.NewEncoder(w).Encode(object); err != nil {
			return err
		}
	}
	return nil
}

// writeSQL writes statements for SQLite, whose columns need no types.
func writeSQL[Row any](w io.Writer, table string, columns []column[Row], rows []Row) error {
	names := strings.Join(lo.Map(columns, func(c column[Row], _ int) string { return c.name }), ", ")
	var statements strings.Builder
	fmt.Fprintf(&statements, "CREATE TABLE IF NOT EXISTS %s (%s);\n", table, names)
	for _, row := range rows {
		values := lo.Map(columns, func(c column[Row], _ int) string {
			if text, isText := c.value(row).(string); isText {
				return "'" + strings.ReplaceAll(text, "'", "''") + "'"
			}
			return cmp.Or(c.cell(row), "NULL")
		})
		fmt.Fprintf(&statements, "INSERT INTO %s (%s) VALUES (%s);\n", table, names, strings.Join(values, ", "))
	}
	_, err := io.WriteString(w, statements.String())
	return err
}
