package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"pgregory.net/rapid"

	"assay/backend/analysis/findings"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/backend/service/sharing"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit/staged"
)

func openHome(t *testing.T, redactions string) *Service {
	s := lo.Must(Open(home.Dir(t.TempDir())))
	t.Cleanup(func() { lo.Must0(s.Close()) })
	lo.Must0(os.WriteFile(s.ws.Home.Redactions(), []byte(redactions), 0o600))
	return s
}

func exported(s *Service, request sharing.ExportRequest) []byte {
	var file bytes.Buffer
	lo.Must0(lo.Must(s.PrepareExport(request)).Write(&file))
	return file.Bytes()
}

// claims lists every number, status and verdict of results, by its place.
func claims(results findings.Results) map[string]any {
	found := map[string]any{}
	var walk func(place string, node any)
	walk = func(place string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(place+"."+key, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprint(place, "[", i, "]"), child)
			}
		case string:
			if lo.SomeBy([]string{".status", ".verdict", ".code", ".result"}, func(key string) bool { return strings.HasSuffix(place, key) }) {
				found[place] = node
			}
		default:
			found[place] = node
		}
	}
	var tree any
	lo.Must0(json.Unmarshal(lo.Must(json.Marshal(results)), &tree))
	walk("", tree)
	return found
}

func drawSet(t *rapid.T, name string) findings.Set {
	texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "see /home/eve/x", "fastfuse", strings.Repeat("ab", 200), "Give me some prose. Give me some prose."}))
	script := staged.Script{
		Name: name, Waves: rapid.IntRange(1, 2).Draw(t, "waves"), Noise: rapid.Float64Range(0, 0.2).Draw(t, "noise"),
		Lane: rapid.SampledFrom([]record.Lane{record.ShortDecode, record.Concurrency, record.LongContext, record.Soak}).Draw(t, "lane"),
	}
	for i := range rapid.IntRange(1, 2).Draw(t, "arms") {
		rate := rapid.Float64Range(0.5, 5000).Draw(t, "rate")
		script.Arms = append(script.Arms, staged.Arm{Name: []string{"fastfuse", "FastFuse"}[i], Rates: [3]float64{rate, rate * 1.1, rate / 3}, Ending: texts.Draw(t, "ending")})
	}
	script.Change = func(run *record.Run) {
		run.State = rapid.SampledFrom([]record.State{record.Finished, record.Finished, record.Failed, record.Cancelled}).Draw(t, "state")
		request := &run.Requests[rapid.IntRange(0, 3).Draw(t, "request")]
		request.Chunks = request.Chunks[:rapid.IntRange(0, len(request.Chunks)).Draw(t, "chunks")]
		request.Output, request.OutputSHA256 = texts.Draw(t, "output"), ""
		request.Error = rapid.SampledFrom([]string{"", "", "cut at /home/eve/x"}).Draw(t, "error")
		for i, watts := range rapid.SliceOfN(rapid.Float64Range(0, 600), 0, 6).Draw(t, "power") {
			run.Telemetry = append(run.Telemetry, record.Sample{At: run.Elapsed / 5 * time.Duration(i), Device: record.HostDevice, Reading: record.Reading{PowerW: &watts}})
		}
	}
	return staged.Set(script.Stage())
}

func TestExportThenImportChangesNoNumber(t *testing.T) {
	here := openHome(t, "fastfuse\nprose\nanswer\n")
	there := openHome(t, "")
	trial := 0
	rapid.Check(t, func(t *rapid.T) {
		trial++
		set := drawSet(t, fmt.Sprint("trial ", trial))
		id := set.Experiments[0].ID
		lo.Must(here.ws.Store.Merge(set.Experiments, set.Runs))
		leave := redact.LeaveOut{Prompts: rapid.Bool().Draw(t, "no prompts"), Outputs: rapid.Bool().Draw(t, "no outputs"), Logs: rapid.Bool().Draw(t, "no logs")}
		packed := exported(here, sharing.ExportRequest{IDs: []string{id}, Format: sharing.Bundle, LeaveOut: leave})

		file := lo.Must(sharing.ReadImport("b.zip", bytes.NewReader(packed), int64(len(packed))))
		lo.Must0(there.Import(file))
		if !file.Verification.OK || len(file.Added) != len(set.Runs) {
			t.Fatalf("%s %+v", file.Sentence(), file.Verification)
		}
		before, after := claims(lo.Must(here.Results(id))), claims(lo.Must(there.Results(id)))
		if !maps.Equal(before, after) {
			t.Fatal(cmp.Diff(before, after))
		}
	})
}

func TestEveryKindOfExportIsRedacted(t *testing.T) {
	s := openHome(t, "fastfuse\n")
	script := staged.Lookup()
	script.Name = "fastfuse"
	script.Change = func(run *record.Run) {
		args := []string{"--kernel", "fastfuse", "--lora", "/home/evelyn/a.gguf", "--api-key", "opensesame"}
		run.Identity.Engine.Args, run.Identity.Engine.Command, run.Curation.Note = args, args, "evelyn tried opensesame"
	}
	set := staged.Set(script.Stage())
	lo.Must(s.ws.Store.Merge(set.Experiments, set.Runs))

	files := map[string][]byte{}
	for _, format := range []sharing.Format{sharing.Markdown, sharing.HTML, sharing.CSV, sharing.JSON, sharing.LocalMaxxing} {
		request := sharing.ExportRequest{IDs: []string{set.Experiments[0].ID}, Format: format, HubID: "owner/repo"}
		if format == sharing.LocalMaxxing {
			request.IDs = []string{set.Runs[0].ID}
		}
		request.Front.Title = "On fastfuse"
		files[string(format)] = exported(s, request)
	}
	for _, format := range []sharing.Format{sharing.CSV, sharing.JSON} {
		var file bytes.Buffer
		lo.Must0(s.ExportHistory(&file, store.Query{}, format))
		files["history as "+string(format)] = file.Bytes()
	}
	for name, file := range files {
		if !bytes.Contains(file, []byte("REDACTED-1")) || lo.SomeBy([]string{"fastfuse", "evelyn", "opensesame"}, func(word string) bool { return bytes.Contains(file, []byte(word)) }) {
			t.Errorf("%s is not redacted", name)
		}
	}
}

func TestHistoryFollowsItsQuery(t *testing.T) {
	s := openHome(t, "")
	set := staged.Set(staged.Lookup().Stage())
	lo.Must(s.ws.Store.Merge(set.Experiments, set.Runs))
	for query, want := range map[store.Query]int{{}: 12, {Search: "plain"}: 6, {Limit: 5, Offset: 9}: 3, {Limit: 2}: 2, {Model: "none"}: 0} {
		var file bytes.Buffer
		lo.Must0(s.ExportHistory(&file, query, sharing.JSON))
		var results findings.Results
		if err := json.Unmarshal(file.Bytes(), &results); err != nil || len(results.Runs) != want || want > 0 && len(results.Runs[0].Limits) == 0 {
			t.Errorf("%+v gives %d runs, want %d: %v", query, len(results.Runs), want, err)
		}
	}
}
