package redact

import (
	"testing"

	"assay/backend/record"
)

func TestAFolderNamedHomeIsNoHome(t *testing.T) {
	for path, want := range map[string]string{
		"/opt/app/home/engines/server": "/opt/app/home/engines/server: 2 engines",
		"./home/engines/server":        "./home/engines/server: 2 engines",
		"~/home/engines/server":        "~/home/engines/server: 2 engines",
		"/home/carol/home/engines/x":   "~/home/engines/x: 2 engines",
		"/export/home/engines/server":  "/export/home/REDACTED-USER/server: 2 REDACTED-USER",
		"/var/home/engines/bin/server": "~/bin/server: 2 REDACTED-USER",
	} {
		r := New(Private{})
		r.Learn(nil, []record.Identity{{Engine: record.Engine{Binary: record.File{Path: path}}}})
		if got := r.Text(path + ": 2 engines"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
