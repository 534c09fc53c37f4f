//go:build linux

package endtoend

import (
	"strings"
	"testing"

	"assay/internal/testkit"
)

func TestDoctorTellsASoundEngineFromAFaultyOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	answers := u.write("answers.json", `{"old ferry": "The rain began to fall on the roofs of the quiet town."}`)
	doctor := []string{
		"doctor", "--kind", "openai", "--model", "m", "--device", "cpu",
		"--command", testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", ""),
		"--command=--port={port}", "--command=--interval=2ms", "--command=--answers=" + answers,
	}
	if out, _ := u.run(0, doctor...); strings.Count(out, " passed ") != 5 || !strings.Contains(out, "cannot see") {
		t.Errorf("a sound engine:\n%s", out)
	}
	out, _ := u.run(1, append(doctor, "--command=--cached=5", "--command=--usage=last", "--command=--per-chunk=4")...)
	if !strings.Contains(out, "reused prompt tokens") || !strings.Contains(out, "only in total") {
		t.Errorf("one that caches and counts late:\n%s", out)
	}
	if history, _ := u.run(0, "history", "--json"); strings.Contains(history, "Checkup") {
		t.Errorf("it went into history:\n%s", history)
	}
}
