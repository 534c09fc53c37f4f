package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/samber/lo"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

const (
	applicationID = 1095979865
	// checkedBytes bounds the files that are checked page by page at every start.
	// In a larger one, damage shows when a query meets it.
	checkedBytes = 32 << 20

	writable = "_journal_mode=WAL&_synchronous=NORMAL&_foreign_keys=on&_txlock=immediate"
)

// migrations are numbered from 1 without gaps; each sets user_version to its number.
func migrations() fs.FS { return lo.Must(fs.Sub(migrationFiles, "migrations")) }

// connect inspects the file, then opens it for writing at the current version.
func (s *Store) connect(migrations fs.FS) error {
	lock, err := s.lockFile("schema")
	if err != nil {
		return err
	}
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	if err := createPrivately(s.home.Database()); err != nil {
		return err
	}
	version, err := s.inspect()
	if err != nil {
		return err
	}
	current := len(lo.Must(fs.Glob(migrations, "*.sql")))
	if version > current {
		return s.refuse(fmt.Sprintf("this history has format %d, from a newer Assay; this one reads up to format %d", version, current),
			"update Assay, or give another folder with --home")
	}
	if version < current {
		if err := s.migrate(migrations, version); err != nil {
			return err
		}
	}
	s.db, err = sql.Open("sqlite3", s.dsn(time.Minute, writable))
	return err
}

// inspect returns the file's format version, without changing the file.
func (s *Store) inspect() (version int, err error) {
	// Not mode=ro: that cannot roll back what a killed process left half done.
	db, err := sql.Open("sqlite3", s.dsn(time.Minute, "_query_only=on"))
	if err != nil {
		return 0, err
	}
	defer func() { _ = db.Close() }()

	var application, tables int
	err = db.QueryRow(`SELECT application_id, user_version,
		(SELECT count(*) FROM sqlite_schema WHERE name NOT IN ('goose_db_version', 'sqlite_sequence'))
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &tables)
	if err != nil || tables == 0 {
		return version, err
	}
	if application != applicationID {
		return 0, s.refuse("this is a database of another program", "move it away, or give another folder with --home")
	}
	var migrated int
	if err := db.QueryRow(`SELECT max(version_id) FROM goose_db_version`).Scan(&migrated); err != nil {
		return 0, s.damaged(err.Error())
	}
	return max(version, migrated), s.checkPages(db)
}

func (s *Store) checkPages(db *sql.DB) error {
	info, err := os.Stat(s.home.Database())
	if err != nil || info.Size() > checkedBytes {
		return err
	}
	var verdict string
	if err := db.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return s.damaged(verdict)
}

// migrate has the file to itself, since an older Assay that had it open would go on writing in its own format.
func (s *Store) migrate(migrations fs.FS, from int) (err error) {
	db, err := sql.Open("sqlite3", s.dsn(2*time.Second, writable))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(1)
	if from > 0 {
		if err := s.prepare(db, from); err != nil {
			return err
		}
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, migrations)
	if err != nil {
		return err
	}
	_, err = provider.Up(context.Background())
	return err
}

// prepare locks the file until db is closed, and backs it up.
func (s *Store) prepare(db *sql.DB, from int) error {
	_, err := db.Exec(`PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT`)
	if err != nil && strings.Contains(err.Error(), "database is locked") {
		return s.refuse("this history needs a newer format, and an older Assay or another program has it open",
			"let that finish or close it ('fuser' on the file names it), then try again")
	}
	if err != nil {
		return err
	}
	if from == 1 { // before the backup, which would keep them
		if err := maskOldSecrets(db); err != nil {
			return err
		}
	}
	if err := backUp(db, fmt.Sprintf("%s.format-%d.bak", s.home.Database(), from)); err != nil {
		return fmt.Errorf("back up before migrating: %w", err)
	}
	return nil
}

// backUp goes through a temporary name, so that a backup is either whole or absent.
func backUp(db *sql.DB, path string) error {
	partial := path + ".partial"
	for _, leftover := range []string{partial, partial + "-journal"} {
		if err := os.Remove(leftover); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := createPrivately(partial); err != nil {
		return err
	}
	if _, err := db.Exec(`VACUUM INTO ?`, partial); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, path)
}

// lockFile names a lock that the system releases when its process dies.
func (s *Store) lockFile(name string) (*flock.Flock, error) {
	if err := os.MkdirAll(s.home.Locks(), 0o700); err != nil {
		return nil, err
	}
	return flock.New(filepath.Join(s.home.Locks(), filepath.Base(name)+".lock")), nil
}
