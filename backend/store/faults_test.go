package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

// filledHome holds three runs, and is closed.
func filledHome(t *testing.T) home.Dir {
	t.Helper()
	s := openNew(t)
	add(t, s, runAt(1, "e-one", "a", 50), runAt(2, "e-one", "b", 50), runAt(3, "e-one", "c", 50))
	must(t, s.Close())
	return s.home
}

func direct(t *testing.T, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", path)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestUnusableFileIsRefusedAndLeftAlone(t *testing.T) {
	edit := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			must(t, os.WriteFile(path, change(lo.Must(os.ReadFile(path))), 0o600))
		}
	}
	run := func(statement string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			db := direct(t, path)
			lo.Must(db.Exec(statement))
			must(t, db.Close())
		}
	}
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		says  string
	}{
		"not a database": {edit(func([]byte) []byte { return bytes.Repeat([]byte("my notes\n"), 500) }), "damaged"},
		"cut short":      {edit(func(file []byte) []byte { return file[:len(file)/2] }), "damaged"},
		"a page ruined": {edit(func(file []byte) []byte {
			copy(file[len(file)/4096/2*4096:], bytes.Repeat([]byte{0xff}, 4096))
			return file
		}), "damaged"},
		"newer version": {run(`PRAGMA user_version = 99`), "newer"},
		"newer schema":  {run(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1)`), "newer"},
		"foreign":       {run(`PRAGMA application_id = 0`), "another program"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filledHome(t)
			c.spoil(t, dir.Database())
			before := lo.Must(os.ReadFile(dir.Database()))
			_, err := Open(dir)
			if len(fault.Inputs(err)) == 0 || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), dir.Database()) {
				t.Errorf("got %v", err)
			}
			if !bytes.Equal(before, lo.Must(os.ReadFile(dir.Database()))) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestHomeWithOddNameIsPrivate(t *testing.T) {
	s := openIn(t, home.Dir(filepath.Join(t.TempDir(), "my home?#100%")))
	add(t, s, runAt(1, "e-one", "a", 50))
	for _, path := range []string{string(s.home), s.home.Database(), s.home.Database() + "-wal"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestFullDatabaseSaysSoAndLosesNothing(t *testing.T) {
	s := openIn(t, filledHome(t))
	s.db.SetMaxOpenConns(1)
	lo.Must(s.db.Exec(`PRAGMA max_page_count = 1`))
	big := runAt(4, "e-one", "d", 50)
	big.Log = strings.Repeat("x", 1<<20)
	if _, err := s.Merge(nil, []record.Run{big}); err == nil || !strings.Contains(err.Error(), "the disk is full") {
		t.Errorf("got %v", err)
	}
	if got := listed(t, s, Query{}); len(got) != 3 {
		t.Errorf("history has %v", got)
	}
}

// nextFormat is today's migrations and one more.
func nextFormat(statements string) fs.FS {
	files := fstest.MapFS{}
	for _, name := range lo.Must(fs.Glob(migrations(), "*.sql")) {
		files[name] = &fstest.MapFile{Data: lo.Must(fs.ReadFile(migrations(), name))}
	}
	next := len(files) + 1
	files[fmt.Sprintf("%05d_next.sql", next)] = &fstest.MapFile{Data: fmt.Appendf(nil, "-- +goose Up\nPRAGMA user_version = %d;\n%s\n", next, statements)}
	return files
}

func TestFailedMigrationLeavesHistoryAndABackup(t *testing.T) {
	dir := filledHome(t)
	if _, err := open(dir, nextFormat("DELETE FROM requests;\nSELECT no_such_column FROM runs;")); err == nil {
		t.Fatal("a broken migration passed")
	}
	backups := lo.Must(filepath.Glob(dir.Database() + ".format-*.bak"))
	if len(backups) != 1 {
		t.Fatalf("backups: %v", backups)
	}
	for _, path := range []string{dir.Database(), backups[0]} {
		if got := lo.Must(column[int](direct(t, path), `SELECT count(*) FROM requests`)); got[0] != 3 {
			t.Errorf("%s has %d requests", path, got[0])
		}
	}
	openIn(t, dir)
}

const slowMigration = `CREATE TABLE copies AS WITH RECURSIVE c (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 1000) SELECT * FROM c, requests;`

// victims do one piece of work in a process of their own, which a test kills.
var victims = map[string]func(*testing.T, home.Dir){
	"migration": func(t *testing.T, dir home.Dir) { must(t, lo.Must(open(dir, nextFormat(slowMigration))).Close()) },
	"import": func(t *testing.T, dir home.Dir) {
		add(t, openIn(t, dir), lo.Times(20, func(n int) record.Run { return runAt(10+n, "e-two", "d", 50) })...)
	},
}

func TestVictim(t *testing.T) {
	work := victims[os.Getenv("ASSAY_VICTIM")]
	if work == nil {
		t.Skip("runs only as the child of TestKillLosesNothing")
	}
	fmt.Println("starting")
	work(t, home.Dir(os.Getenv("ASSAY_HOME")))
}

// startVictim returns once the child is about to work on a copy of the database.
func startVictim(t *testing.T, name string, database []byte) (*exec.Cmd, home.Dir) {
	t.Helper()
	dir := home.Dir(t.TempDir())
	must(t, os.WriteFile(dir.Database(), database, 0o600))
	child := exec.Command(os.Args[0], "-test.run=^TestVictim$")
	child.Env = append(os.Environ(), "ASSAY_VICTIM="+name, "ASSAY_HOME="+string(dir))
	output := lo.Must(child.StdoutPipe())
	must(t, child.Start())
	lo.Must(output.Read(make([]byte, 1)))
	return child, dir
}

func TestKillLosesNothing(t *testing.T) {
	database := lo.Must(os.ReadFile(filledHome(t).Database()))
	for name, c := range map[string]struct {
		format fs.FS
		runs   []int
	}{
		"migration": {nextFormat(slowMigration), []int{3}},
		"import":    {migrations(), []int{3, 23}},
	} {
		t.Run(name, func(t *testing.T) {
			child, _ := startVictim(t, name, database)
			start := time.Now()
			must(t, child.Wait())
			whole, moments := time.Since(start), rand.New(rand.NewPCG(1, 2))
			for range 100 {
				child, dir := startVictim(t, name, database)
				time.Sleep(time.Duration(moments.Int64N(int64(whole))))
				_ = child.Process.Kill()
				_ = child.Wait()

				s, err := open(dir, c.format)
				must(t, err)
				verdict, requests := lo.Must(column[string](s.db, `PRAGMA integrity_check`)), lo.Must(column[int](s.db, `SELECT count(*) FROM requests`))
				if runs := len(listed(t, s, Query{})); verdict[0] != "ok" || !slices.Contains(c.runs, runs) || requests[0] != runs {
					t.Fatalf("integrity %v, %d runs, %d requests", verdict, runs, requests[0])
				}
				must(t, s.Close())
				must(t, os.RemoveAll(string(dir)))
			}
		})
	}
}
