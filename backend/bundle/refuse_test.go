package bundle

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/internal/redact"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/staged"
)

// withHeader is a zip of one entry whose header says what it likes.
func withHeader(header *zip.FileHeader) []byte {
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	lo.Must(out.CreateRaw(header))
	lo.Must0(out.Close())
	return packed.Bytes()
}

func TestHostileAndBrokenZipsAreRefusedInLittleMemory(t *testing.T) {
	set := lookupSet()
	packed := written(t, set, redact.LeaveOut{})
	honest, run := unpack(t, packed), set.Runs[0].ID
	flipped := bytes.Clone(packed)
	flipped[len(flipped)/3] ^= 0xff
	link := &zip.FileHeader{Name: "index.html"}
	link.SetMode(fs.ModeSymlink)
	requests, plan := runPath(run, requestsFile), experimentPath(set.Experiments[0].ID, planFile)

	for name, c := range map[string]struct {
		packed []byte
		says   string
	}{
		"empty":            {nil, "not a zip"},
		"text":             {[]byte("model,size\n"), "not a zip"},
		"cut":              {packed[:len(packed)/2], "cut short"},
		"damaged":          {flipped, "damaged"},
		"another zip":      {unpacked{"a.txt": "a"}.pack(), "not an Assay bundle"},
		"newer":            {unpacked{manifestFile: `{"format": "assay-bundle", "version": 2, "runs": {}}`}.pack(), "newer Assay"},
		"parent path":      {honest.with("../evil", "x").pack(), "leads outside"},
		"absolute path":    {honest.with("/etc/evil", "x").pack(), "leads outside"},
		"windows path":     {honest.with(`runs\..\..\evil`, "x").pack(), "leads outside"},
		"listed path":      {honest.rehashed(func(m *Manifest) { m.Files["../evil"] = "" }).pack(), "leads outside"},
		"link":             {withHeader(link), "leads outside"},
		"twice":            {honest.with("./"+resultsFile, "{}").pack(), "twice"},
		"huge":             {withHeader(&zip.FileHeader{Name: "big", UncompressedSize64: 1 << 40}), "too large"},
		"many records":     {honest.with(requests, strings.Repeat("{}\n", 1<<20)).pack(), "too large"},
		"many nulls":       {honest.with(plan, `{"plan": {"arms": [`+strings.Repeat("null,", 1<<20)+"null]}}").pack(), "too large"},
		"markup for an ID": {honest.rehashed(func(m *Manifest) { m.Runs[0] = "<b>" }).pack(), "not a run's ID"},
		"another run's ID": {honest.edited(t, runPath(run, runFile), run, set.Runs[1].ID).pack(), "not its folder's"},
		"a queued run":     {honest.edited(t, runPath(run, runFile), `"finished"`, `"queued"`).pack(), "has ended"},
		"endless waves":    {honest.edited(t, plan, `"waves": 3`, `"waves": 3000000000`).pack(), "out of range"},
		"endless tokens":   {honest.edited(t, requests, `"tokens":1}`, `"tokens":1000000000000}`).pack(), "out of range"},
		"no answer length": {honest.edited(t, runPath(run, runFile), `"max_tokens"`, `"answer_tokens": [], "max_tokens"`).pack(), "answer_tokens is empty"},
		"a negative depth": {honest.edited(t, plan, `"max_tokens"`, `"depths": [-1], "max_tokens"`).pack(), "depths is empty, or"},
		"bad JSON":         {honest.edited(t, requests, `{"seq":1`, `{seq:1`).pack(), "line 2"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read(c.packed)
		runtime.ReadMemStats(&after)
		if problems := fault.Inputs(err); len(problems) != 1 || !strings.Contains(problems[0].Problem, c.says) || problems[0].File != "b.zip" || problems[0].Fix == "" {
			t.Errorf("%s: %v", name, err)
		}
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 16<<20 {
			t.Errorf("%s: refusing it took %d MiB", name, taken>>20)
		}
	}
}

func smallSet(lane record.Lane) findings.Set {
	script := staged.Lookup()
	script.Waves, script.Lane = 2, lane
	set := staged.Set(script.Stage())
	for i := range set.Runs {
		set.Runs[i].Requests = set.Runs[i].Requests[:1]
		set.Runs[i].Requests[0].Chunks = set.Runs[i].Requests[0].Chunks[:4]
	}
	return set
}

func smallBundle(f *testing.F) []byte { return written(f, smallSet(""), redact.LeaveOut{}) }

// hollow sets each list in a value to [] and to one blank item, and each pointer to null and to a blank, in turn.
func hollow(v reflect.Value, place string, try func(place string)) {
	var blanks []reflect.Value
	switch t := v.Type(); v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := t.Field(i); field.IsExported() {
				hollow(v.Field(i), place+"."+field.Name, try)
			}
		}
	case reflect.Pointer:
		blanks = []reflect.Value{reflect.Zero(t), reflect.New(t.Elem())}
	case reflect.Slice:
		blanks = []reflect.Value{reflect.MakeSlice(t, 0, 0), reflect.MakeSlice(t, 1, 1)}
		if v.Len() > 0 {
			hollow(v.Index(0), place+"[0]", try)
		}
	default:
	}
	for _, blank := range blanks {
		was := reflect.ValueOf(v.Interface())
		v.Set(blank)
		try(place)
		v.Set(was)
	}
}

// Whatever passes the checks of a bundle must give results and a page.
func TestNoEmptyListOrNullPanicsInAnyLane(t *testing.T) {
	for _, lane := range analysis.Lanes {
		set := smallSet(lane.Name)
		set.Runs = set.Runs[:2]
		try := func(place string) {
			defer func() {
				if problem := recover(); problem != nil {
					t.Errorf("%s, %s: %v", lane.Name, place, problem)
				}
			}()
			if _, err := manifestOf(set, redact.LeaveOut{}); err == nil {
				present.Report(set, set.Results())
			}
		}
		hollow(reflect.ValueOf(&set.Experiments[0]).Elem(), "experiment", try)
		hollow(reflect.ValueOf(&set.Runs[0]).Elem(), "run", try)
	}
}

func expectReadOrRefused(t *testing.T, packed []byte) {
	b, err := read(packed)
	if err != nil && len(fault.Inputs(err)) == 0 {
		t.Errorf("not a refusal: %v", err)
	}
	if err == nil && b.Verification.OK && len(b.Set.Runs) != len(b.Manifest.Runs) {
		t.Error("it verifies without its runs")
	}
}

func FuzzZip(f *testing.F) {
	f.Add(smallBundle(f))
	f.Add(unpacked{manifestFile: "{}"}.pack())
	f.Fuzz(expectReadOrRefused)
}

// FuzzFile changes one file inside a sound zip, where a checksum cannot stop the change.
func FuzzFile(f *testing.F) {
	files := unpack(f, smallBundle(f))
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		f.Add(uint8(i), uint16(len(files[name])/2), uint8(1), "9")
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, cut uint8, insert string) {
		name := names[int(which)%len(names)]
		content := files[name]
		start := int(at) % (len(content) + 1)
		expectReadOrRefused(t, files.with(name, content[:start]+insert+content[min(start+int(cut), len(content)):]).pack())
	})
}

func BenchmarkVerify(b *testing.B) {
	packed := written(b, staged.Set(staged.Lookup().Stage()), redact.LeaveOut{})
	for b.Loop() {
		verified(b, packed)
	}
}
