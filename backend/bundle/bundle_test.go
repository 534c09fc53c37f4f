package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"assay/backend/analysis/findings"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/internal/testkit/staged"
)

func lookupSet() findings.Set {
	script := staged.Lookup()
	script.Waves = 3
	script.Change = func(run *record.Run) {
		run.Log = "listening\n"
		run.Telemetry = []record.Sample{{At: 1e9, Device: record.HostDevice, Reading: record.Reading{PowerW: new(80.0)}}}
	}
	e := script.Stage()
	e.Plan.Recipe = "name = \"Lookup decoding\"\n"
	return staged.Set(e)
}

func written(t testing.TB, set findings.Set, leave redact.LeaveOut) []byte {
	t.Helper()
	var packed bytes.Buffer
	if _, err := Write(&packed, redact.New(redact.Private{}).Set(set, leave), leave); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// unpacked is a bundle as a forger has it: files by path.
type unpacked map[string]string

func unpack(t testing.TB, packed []byte) unpacked {
	t.Helper()
	files := unpacked{}
	for _, file := range lo.Must(zip.NewReader(bytes.NewReader(packed), int64(len(packed)))).File {
		files[file.Name] = string(lo.Must(io.ReadAll(lo.Must(file.Open()))))
	}
	return files
}

func (u unpacked) pack() []byte {
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(u)) {
		lo.Must(io.WriteString(lo.Must(out.Create(name)), u[name]))
	}
	lo.Must0(out.Close())
	return packed.Bytes()
}

func (u unpacked) edited(t testing.TB, name, old, replacement string) unpacked {
	t.Helper()
	if old == "" || !strings.Contains(u[name], old) {
		t.Fatalf("%s has no %q", name, old)
	}
	return u.with(name, strings.Replace(u[name], old, replacement, 1))
}

func (u unpacked) with(name, content string) unpacked { return lo.Assign(u, unpacked{name: content}) }

// rehashed makes the manifest agree with the files, after any other change to it.
func (u unpacked) rehashed(changes ...func(*Manifest)) unpacked {
	var m Manifest
	lo.Must0(json.Unmarshal([]byte(u[manifestFile]), &m))
	m.Files = lo.MapValues(lo.OmitByKeys(u, []string{manifestFile}), func(content, _ string) string {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	})
	for _, change := range changes {
		change(&m)
	}
	return u.with(manifestFile, string(lo.Must(json.Marshal(m))))
}

func read(packed []byte) (*Bundle, error) {
	return Read("b.zip", bytes.NewReader(packed), int64(len(packed)))
}

func verified(t testing.TB, packed []byte) Verification {
	t.Helper()
	b, err := read(packed)
	if err != nil {
		t.Fatal(err)
	}
	return b.Verification
}

func TestTheSameRunsGiveTheSameBytesInAnyOrder(t *testing.T) {
	set := lookupSet()
	first := written(t, set, redact.LeaveOut{})
	slices.Reverse(set.Runs)
	for range 3 {
		if !bytes.Equal(first, written(t, set, redact.LeaveOut{})) {
			t.Fatal("two exports differ")
		}
	}
}

func TestEveryFileMeetsTheSchema(t *testing.T) {
	files := unpack(t, written(t, lookupSet(), redact.LeaveOut{Outputs: true}))
	compiler := jsonschema.NewCompiler()
	lo.Must0(compiler.AddResource("schema.json", lo.Must(jsonschema.UnmarshalJSON(strings.NewReader(files[schemaFile])))))
	definitions := map[string]string{manifestFile: "manifest", resultsFile: "results", planFile: "experiment", runFile: "run", requestsFile: "request", telemetryFile: "sample"}
	seen := map[string]bool{}
	for name, content := range files {
		definition := definitions[path.Base(name)]
		if definition == "" {
			continue
		}
		seen[definition] = true
		documents := []string{content}
		if path.Ext(name) == ".jsonl" {
			documents = slices.Collect(strings.Lines(content))
		}
		for _, document := range documents {
			if err := compiler.MustCompile("schema.json#/$defs/" + definition).Validate(lo.Must(jsonschema.UnmarshalJSON(strings.NewReader(document)))); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if len(seen) != len(definitions) || compiler.MustCompile("schema.json").Validate(map[string]any{"format": formatName}) == nil {
		t.Errorf("the schema met only %v, or takes a bare manifest", seen)
	}
}

func TestThePageLoadsNothingAndKeepsTextAsText(t *testing.T) {
	script := staged.Lookup()
	script.Name, script.Arms[1].Name = "<script>alert(1)</script>", `"><img src=x>`
	page := unpack(t, written(t, staged.Set(script.Stage()), redact.LeaveOut{}))[pageFile]
	for _, unwanted := range []string{"<script", "<img", "<link", "url(http", `href="http`} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page holds %s", unwanted)
		}
	}
	for _, wanted := range []string{"<svg", "&lt;script&gt;", "What these numbers do not establish", "not end-to-end throughput"} {
		if !strings.Contains(page, wanted) {
			t.Errorf("the page lacks %s", wanted)
		}
	}
}

func TestARunningRunIsNotExported(t *testing.T) {
	set := lookupSet()
	set.Runs[1].State = record.Running
	if _, err := Write(io.Discard, set, redact.LeaveOut{}); err == nil || !strings.Contains(err.Error(), set.Runs[1].ID+" is still running") {
		t.Error(err)
	}
}
