// Package store keeps history in SQLite. Raw events are the record; derived
// numbers are a cache of them. Several processes may share one home.
package store

import (
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "github.com/mattn/go-sqlite3" // the driver

	"assay/internal/home"
)

// Store is one home's history. It is safe for concurrent use.
type Store struct {
	lastTurns sync.Map // of the runs that are being written, by ID

	home home.Dir
	db   *sql.DB
	// writing queues this process's writers, which SQLite would make poll.
	writing sync.Mutex
}

// querier is the database, or a transaction on it.
type querier interface {
	Exec(query string, args ...any) (sql.Result, error)
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// Open opens a home's history, creating or migrating it as needed. It never
// writes to a file that is damaged, foreign or from a newer version.
func Open(dir home.Dir) (*Store, error) { return open(dir, migrations()) }

func open(dir home.Dir, migrations fs.FS) (*Store, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	s := &Store{home: dir}
	if err := s.connect(migrations); err != nil {
		return nil, s.explain(err)
	}
	for _, step := range []func() error{s.recoverAbandoned, s.refreshCache, s.purgeDeleted} {
		if err := step(); err != nil {
			return nil, errors.Join(s.explain(err), s.Close())
		}
	}
	return s, nil
}

// Close ends this process's use of the history.
func (s *Store) Close() error { return s.explain(s.db.Close()) }

// dsn sets the pragmas in the name, because they hold for one connection only.
func (s *Store) dsn(patience time.Duration, options string) string {
	path := filepath.ToSlash(s.home.Database())
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	options = fmt.Sprintf("_busy_timeout=%d&%s", patience.Milliseconds(), options)
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String()
}

// createPrivately makes the file before SQLite does, whose journals then inherit its mode.
func createPrivately(path string) error {
	// Closing a file drops the process's locks on it, so an existing one is left alone.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// write runs change in one transaction.
func (s *Store) write(change func(tx *sql.Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	tx, err := s.db.Begin()
	if err != nil {
		return s.explain(err)
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // SQLite has often rolled back already
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

func (s *Store) exec(query string, args ...any) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	})
}

// each calls visit for every row, until it returns an error.
func each(q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.Query(query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column returns the values of a query with one column.
func column[T any](q querier, query string, args ...any) ([]T, error) {
	var values []T
	err := each(q, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	}, query, args...)
	return values, err
}

// newID is random, so that histories of several machines merge without a clash.
func newID(prefix string) string {
	var random [6]byte
	_, _ = rand.Read(random[:]) // never fails
	return prefix + hex.EncodeToString(random[:])
}
