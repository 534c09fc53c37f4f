package store

import (
	"database/sql"

	"assay/backend/record"
)

func noteConsulted(tx *sql.Tx, run record.Run, promptSHAs map[string]bool) error {
	if run.Origin != nil {
		return nil
	}
	for prompt := range promptSHAs {
		if _, err := tx.Exec(`INSERT OR IGNORE INTO consulted VALUES (?, ?, ?)`, modelKey(run.Identity.Model), prompt, run.Experiment); err != nil {
			return err
		}
	}
	return nil
}

// HeldOutUses counts, for each held-out prompt, the experiments here that sent
// it to a model. The model goes by its SHA-256, or by its name if it has none.
func (s *Store) HeldOutUses(model string, promptSHAs []string) (map[string]int, error) {
	uses := make(map[string]int, len(promptSHAs))
	for _, prompt := range promptSHAs {
		var count int
		if err := s.db.QueryRow(`SELECT count(*) FROM consulted WHERE model = ? AND prompt = ?`, model, prompt).Scan(&count); err != nil {
			return nil, s.explain(err)
		}
		uses[prompt] = count
	}
	return uses, nil
}

// PromptsSent lists the hashes of the prompts that runs here sent to one attached server process.
func (s *Store) PromptsSent(process string) ([]string, error) {
	hashes, err := column[string](s.db, `SELECT DISTINCT facts ->> 'prompt_sha256' FROM facets JOIN requests USING (run)
		WHERE kind = 'process' AND value = ?`, process)
	return hashes, s.explain(err)
}
