package app

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/bundle/reproduce"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit"
	"assay/internal/testkit/staged"
)

// homeWithLookup stages an experiment, and moves to an empty working folder.
func homeWithLookup(t *testing.T) (dir string, e staged.Experiment) {
	dir, e = t.TempDir(), staged.Lookup().Stage()
	set := staged.Set(e)
	history := lo.Must(store.Open(home.Dir(dir)))
	lo.Must(history.Merge(set.Experiments, set.Runs))
	lo.Must0(history.Close())
	t.Chdir(t.TempDir())
	return dir, e
}

// forge copies a bundle with the first "worse" of its results made "better".
func forge(from, to string) {
	in := lo.Must(zip.OpenReader(from))
	defer in.Close()
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	for _, file := range in.File {
		content := lo.Must(io.ReadAll(lo.Must(file.Open())))
		lo.Must(lo.Must(out.Create(file.Name)).Write(bytes.Replace(content, []byte(`"verdict": "worse"`), []byte(`"verdict": "better"`), 1)))
	}
	lo.Must0(out.Close())
	lo.Must0(os.WriteFile(to, packed.Bytes(), 0o600))
}

func TestExportVerifyAndImportByTheirExitStatus(t *testing.T) {
	dir, e := homeWithLookup(t)
	converse(t, dir, []exchange{
		{"export last -o b.zip --no-logs", 0, "Wrote b.zip: 12 runs"},
		{"export last --json", 0, `"file": "lookup-decoding-` + e.ID + `.zip"`},
		{"export last --format csv -o -", 0, "decode_tok_s_median"},
		{"export last --format pdf", 2, "there is no format"},
		{"export last -o nowhere/b.zip", 2, "cannot write"},
		{"export last -o " + home.Dir(dir).Database(), 2, "Assay's history"},
		{"export last --format localmaxxing -o b.zip", 2, "is of one run"},
		{"export " + e.Runs[0].ID + " --format localmaxxing --hf-id a/b -o -", 0, `"tokSOut": `},
		{"verify b.zip", 0, "not honesty"},
		{"verify missing.zip", 2, "no such file"},
	})
	forge("b.zip", "forged.zip")
	lo.Must0(os.WriteFile("cut.zip", lo.Must(os.ReadFile("b.zip"))[:5000], 0o600))
	lo.Must0(os.WriteFile("bench.txt", []byte("| model | test | t/s |\n|---|---|---|\n| m | tg128 | 55.5 ± 0.1 |\n"), 0o600))
	converse(t, t.TempDir(), []exchange{
		{"verify forged.zip", 1, `says "better", but the raw events give "worse"`},
		{"verify forged.zip --json", 1, `"result": "inconsistent"`},
		{"verify cut.zip", 2, "cut short"},
		{"import b.zip forged.zip", 1, "Nothing was imported"},
		{"import b.zip cut.zip", 2, "cut short"},
		{"reproduce forged.zip --yes", 1, "Nothing was run"},
		{"history", 0, "No runs yet"},
		{"import b.zip bench.txt", 0, "Added 12 runs"},
		{"import b.zip bench.txt --json", 0, `"added": 0`},
		{"history --json", 0, `"file": "b.zip"`},
	})
}

func TestAPostIsCheckedAgainstTheBundleBesideIt(t *testing.T) {
	dir, e := homeWithLookup(t)
	converse(t, dir, []exchange{
		{"report last -o post.md --front-matter", 0, "Wrote post.md"},
		{"report last --format html", 0, "<!doctype html>"},
		{"report last -o post.csv", 2, "markdown or html"},
		{"report --check post.md", 0, "Problems: 0"},
	})
	empty := t.TempDir()
	converse(t, empty, []exchange{{"report --check post.md", 1, "nothing with this ID"}})
	converse(t, dir, []exchange{{"export last -o b.zip", 0, "Wrote"}})
	lo.Must0(os.WriteFile("boast.md", []byte("# Fast\n\nIt reaches [99 tok/s](#"+e.ID+").\n"), 0o600))
	lo.Must0(os.WriteFile("own.md", []byte("It reaches 82 tok/s.[^1]\r\n\r\n[^1]: "+e.ID+"\r\n"), 0o600))
	converse(t, empty, []exchange{
		{"report --check post.md --json", 0, `"ok": true`},
		{"report --check boast.md", 1, "boast.md:3: 99 tok/s"},
		{"report --check own.md", 1, "not linked yet"},
		{"report --link own.md", 0, "own.md:1: 82 tok/s: lookup's decode rate on summarization"},
		{"report --check own.md", 0, "1 traced to a result"},
	})
	if own := string(lo.Must(os.ReadFile("own.md"))); !strings.Contains(own, "[82 tok/s](#"+e.ID+"/") || strings.Count(own, "\r\n") != 3 {
		t.Errorf("the linked post is %q", own)
	}
	forge("b.zip", "b.zip")
	converse(t, empty, []exchange{{"report --check post.md", 1, "b.zip: it fails verification"}})
}

func TestReproduceLaunchesNothingUntilItIsAgreedTo(t *testing.T) {
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	server := testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", "")
	t.Chdir(t.TempDir())
	launched, wrapper := lo.Must(filepath.Abs("launched")), lo.Must(filepath.Abs("wrapper"))
	lo.Must0(os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\n: > %q\nexec %q \"$@\"\n", launched, server), 0o700))
	lo.Must0(os.WriteFile("one.jsonl", []byte(`{"prompt": "Tell a story."}`), 0o600))
	lo.Must0(os.WriteFile("r.toml", []byte(`name = "Theirs"
engine = { kind = "openai", model = "m", command = "./wrapper", args = ["--port", "{port}"], env = { MODE = "fast" } }
workload = { suite = "one.jsonl" }
gates = { canary_repeats = 0 }`), 0o600))
	converse(t, t.TempDir(), []exchange{{"run r.toml", 0, "Theirs"}, {"export last -o b.zip", 0, "Wrote"}})
	lo.Must0(os.Remove(launched))
	lo.Must0(os.Remove("one.jsonl"))

	dir := t.TempDir()
	answering := func(answer string, flags ...string) (status int, stdout, stderr string) {
		var out, notes strings.Builder
		status = execute(t.Context(), strings.NewReader(answer), &out, &notes, append([]string{"reproduce", "b.zip", "--home", dir}, flags...))
		return status, out.String(), notes.String()
	}
	for _, answer := range []string{"", "\n", "no\n"} {
		if status, shown, _ := answering(answer); status != 1 || !strings.Contains(shown, "export MODE=fast") || !strings.Contains(shown, wrapper+" --port {port}") {
			t.Errorf("after %q, status %d:\n%s", answer, status, shown)
		}
	}
	converse(t, dir, []exchange{{"import b.zip", 0, "Added 1 run"}, {"reproduce b.zip --dry-run --json", 0, `"launches"`}})
	if _, err := os.Stat(launched); err == nil {
		t.Fatal("the bundle's program ran without consent")
	}

	status, stdout, stderr := answering("y\n", "--json")
	var result struct {
		findings.Results
		Beside reproduce.Beside
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || status != 0 || len(result.Runs) != 1 || result.Runs[0].Origin != nil {
		t.Fatalf("status %d, %v\n%s%s", status, err, stdout, stderr)
	}
	if row := lo.LastOrEmpty(result.Beside.Arms[0].Rows); row.Claimed == nil || row.Measured == nil {
		t.Errorf("%+v", row)
	}
}

// unzipped is all the text of a bundle.
func unzipped(path string) string {
	in := lo.Must(zip.OpenReader(path))
	defer in.Close()
	var text strings.Builder
	for _, file := range in.File {
		lo.Must(io.Copy(&text, lo.Must(file.Open())))
	}
	return text.String()
}

func TestUncommittedSourceLeavesOnlyWhenAskedAndTheRestIsNamed(t *testing.T) {
	const source, hash = "+closed_kernel();", "d1ffd1ffd1ff"
	script := staged.Lookup()
	script.Change = func(run *record.Run) {
		run.Diff, run.Log = source, "listening"
		run.Identity.Engine.Checkout = &record.Checkout{Commit: "c0ffee", DiffSHA256: hash}
	}
	e := script.Stage()
	e.Plan.Attached = []record.Attachment{{Name: "fans.txt", Text: "quiet"}}
	e.Plan.Suite.Path = "mine.csv"
	e.Plan.Suite.Prompts = []record.Prompt{{ID: "a", Messages: []record.Message{{Role: "user", Content: "Mine."}}}}
	set, here := staged.Set(e), t.TempDir()
	history := lo.Must(store.Open(home.Dir(here)))
	lo.Must(history.Merge(set.Experiments, set.Runs))
	lo.Must0(history.Close())
	t.Chdir(t.TempDir())
	converse(t, here, []exchange{
		{"export last -o plain.zip", 0, "1 prompt of your own, the model's outputs, the attached file fans.txt and the engine's logs."},
		{"export last -o bare.zip --no-prompts --no-outputs --no-logs", 0, "measurements and the attached file fans.txt. Of the"},
		{"export last -o full.zip --with-source", 0, "and the engine's uncommitted source."},
		{"verify plain.zip", 0, "is consistent"},
	})
	converse(t, t.TempDir(), []exchange{
		{"import plain.zip", 0, "Added 12 runs"},
		{"import full.zip", 0, "updated 12"},
		{"export last -o again.zip", 0, "only the hash"},
		{"export last -o full-again.zip --with-source", 0, "and the engine's uncommitted source."},
	})
	for _, name := range lo.Must(filepath.Glob("*.zip")) {
		if text := unzipped(name); strings.Contains(text, source) != strings.HasPrefix(name, "full") || !strings.Contains(text, hash) {
			t.Errorf("%s: has the source %t, its hash %t", name, strings.Contains(text, source), strings.Contains(text, hash))
		}
	}
}

func TestAnOutputReplacesOnlyWhatAssayWrote(t *testing.T) {
	dir, _ := homeWithLookup(t)
	const words = "My own words.\n"
	for _, name := range []string{"mine.md", "mine.csv", "mine.zip", "mine.html"} {
		lo.Must0(os.WriteFile(name, []byte(words), 0o600))
	}
	lo.Must0(os.WriteFile("empty.md", nil, 0o600))
	converse(t, dir, []exchange{
		{"report last -o mine.md", 2, "did not write it"},
		{"export last -o mine.csv", 2, "did not write it"},
		{"export last -o mine.zip", 2, "did not write it"},
		{"report last -o empty.md", 0, "Wrote"},
		{"report last -o post.md", 0, "Wrote"},
		{"report last -o post.md --short", 0, "Wrote"},
		{"export last -o b.zip", 0, "Wrote"},
		{"export last -o b.zip --no-logs", 0, "Wrote"},
		{"verify b.zip --page mine.html", 2, "did not write it"},
	})
	edited := append(lo.Must(os.ReadFile("post.md")), words...)
	lo.Must0(os.WriteFile("post.md", edited, 0o600))
	converse(t, dir, []exchange{{"report last -o post.md", 2, "edited since"}})
	if !bytes.Equal(lo.Must(os.ReadFile("post.md")), edited) || string(lo.Must(os.ReadFile("mine.md"))) != words {
		t.Error("a file was changed")
	}
}
