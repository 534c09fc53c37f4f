package app

import (
	"errors"

	"assay/backend/lab"
	"assay/backend/store"
)

// withStore opens the home's history for the time of use.
func (c *cli) withStore(use func(*store.Store) error) error {
	history, err := store.Open(c.home)
	if err != nil {
		return err
	}
	err = use(history)
	if closeErr := history.Close(); closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return err
}

// withLab is withStore with a lab, whose engines are gone when it returns.
func (c *cli) withLab(use func(*store.Store, *lab.Lab) error) error {
	return c.withStore(func(history *store.Store) error {
		bench := lab.New(c.home, history)
		defer bench.Close()
		return use(history, bench)
	})
}
