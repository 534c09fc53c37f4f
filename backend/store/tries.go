package store

import (
	"database/sql"

	"assay/backend/record"
)

// SaveTry stores a try. A new one is given its ID.
func (s *Store) SaveTry(try *record.Try) error {
	facts, err := encodeJSON(try)
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		const save = `INSERT OR REPLACE INTO tries VALUES (nullif(?, 0), ?) RETURNING n`
		return tx.QueryRow(save, try.ID, facts).Scan(&try.ID)
	})
}

// Tries lists the tries, the latest first.
func (s *Store) Tries() ([]record.Try, error) {
	var tries []record.Try
	err := each(s.db, func(rows *sql.Rows) error {
		var id int64
		var facts []byte
		var try record.Try
		if err := rows.Scan(&id, &facts); err != nil {
			return err
		}
		err := decodeJSON(facts, &try)
		try.ID = id
		tries = append(tries, try)
		return err
	}, `SELECT n, facts FROM tries ORDER BY n DESC`)
	return tries, s.explain(err)
}
