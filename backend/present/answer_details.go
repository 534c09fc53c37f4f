package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

const minute = "2006-01-02 15:04"

// requestRows bounds the table of requests; JSON has them all.
const requestRows = 40

// facts takes labels and texts in turn, and leaves out those without a text.
func facts(pairs ...string) doc.Facts {
	var list doc.Facts
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			list = append(list, doc.Fact{Label: muted(pair[0]), Text: doc.Words(pair[1])})
		}
	}
	return list
}

func remarks(r run) doc.Facts {
	return facts("Retracted", r.Curation.Retracted, "Negative", r.Curation.Negative, "Note", r.Curation.Note,
		"Tags", strings.Join(r.Curation.Tags, ", "), "Origin", lo.FromPtr(r.Origin).File)
}

// runDetails is what a run's answer leaves to --verbose.
func runDetails(r run) []doc.Block {
	blocks := []doc.Block{identityFacts(r)}
	if r.Answered > 0 && r.Imported == nil || len(r.Requests) > 0 {
		blocks = append(blocks, statTable(r), WorkloadSection(r).Table, costFacts(r), requestTable(r, requestRows))
	}
	if left := len(r.Requests) - requestRows; left > 0 {
		blocks = append(blocks, paragraph(words("and %d more, which --json lists", left)))
	}
	var gates doc.Facts
	for _, gate := range r.Gates {
		label := bad(gate.Result == analysis.GateFailed, gate.Name+" "+string(gate.Result))
		gates = append(gates, doc.Fact{Label: label, Text: doc.Words(gate.Reason)})
	}
	if len(gates) > 0 {
		blocks = append(blocks, doc.Heading{Text: "Gates"}, gates)
	}
	return blocks
}

func identityFacts(r run) doc.Facts {
	identity := r.Identity
	hashed := func(name, sha string) string {
		if sha == "" {
			return name
		}
		return fmt.Sprintf("%s (sha256 %.12s)", name, sha)
	}
	devices := lo.Map(identity.Devices, func(d record.Device, _ int) string { return d.Name + " (" + d.ID + ")" })
	return facts(
		"Launch", fmt.Sprintf("arm %s, wave %d of experiment %s, %s", r.Arm, r.Wave, r.Experiment, r.Started.Local().Format(minute)),
		"Engine", hashed(engineName(identity.Engine), identity.Engine.Binary.SHA256),
		"Flags", format.CommandLine(identity.Engine.Env, identity.Engine.Args),
		"Model", hashed(modelName(identity.Model), identity.Model.SHA256),
		"Devices", known(strings.Join(devices, ", ")).String())
}

func costFacts(r run) doc.Facts {
	list := facts("Engine's own decode rate", withUnit(r.EngineDecodeTokS, "tok/s"),
		"Load time", withUnit(r.LoadMs, "ms"), "TTFT before warm-up", withUnit(r.FirstTTFTMs, "ms"))
	if t := r.Telemetry; t != nil {
		list = append(list, facts("Energy", dotted(withUnit(t.JoulesPerToken, "J a token"), t.PowerScope),
			"Power, mean and peak", withUnit(t.MeanPowerW, "W")+", "+withUnit(t.PeakPowerW, "W"),
			"Peak temperature", withUnit(t.PeakTemperatureC, "°C"), "Peak memory", size(t.PeakMemoryBytes).String())...)
	}
	if c := r.Ceiling; c != nil {
		list = append(list, facts("Bandwidth ceiling", fmt.Sprintf("%.0f%% of an estimated %s", c.SharePct, withUnit(&c.TokS, "tok/s")))...)
	}
	return list
}
