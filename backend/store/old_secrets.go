package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"

	"assay/backend/recipe"
	"assay/backend/record"
)

// maskOldSecrets masks the plans that release 0.1.0 stored as they were written. It changes no table's shape.
func maskOldSecrets(db *sql.DB) error {
	ids, err := column[string](db, `SELECT id FROM experiments WHERE facts ->> 'origin' IS NULL`)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := maskPlan(db, id); err != nil {
			return fmt.Errorf("mask the secrets of %s: %w", id, err)
		}
	}
	// Earlier copies of a row linger in the file's free pages.
	_, err = db.Exec(`VACUUM`)
	return err
}

func maskPlan(db *sql.DB, id string) error {
	var text []byte
	if err := db.QueryRow(`SELECT facts -> 'plan' FROM experiments WHERE id = ?`, id).Scan(&text); err != nil {
		return err
	}
	var plan record.Plan
	if err := decodeJSON(text, &plan); err != nil {
		return err
	}
	masked, err := recipe.Masked(plan)
	if reflect.DeepEqual(masked.Arms, plan.Arms) {
		return nil
	}
	if err != nil {
		return err
	}
	arms, err := json.Marshal(masked.Arms)
	if err != nil {
		return err
	}
	_, err = db.Exec(`UPDATE experiments SET facts = json_set(facts, '$.plan.arms', json(?), '$.plan.recipe', ?)
		WHERE id = ?`, string(arms), masked.Recipe, id)
	return err
}
