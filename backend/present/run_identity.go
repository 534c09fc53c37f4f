package present

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// identity is all that a run's numbers belong to.
func (r Run) identity() doc.Section {
	identity := r.Identity
	parts := doc.Grid{engineFacts(identity.Engine), modelFacts("Model", identity.Model)}
	if identity.Draft != nil {
		parts = append(parts, modelFacts("Draft model", *identity.Draft))
	}
	parts = append(parts, r.machineFacts())
	if r.Imported == nil {
		parts = append(parts, r.workloadFacts())
	}
	words := lo.CoalesceSliceOrEmpty(identity.Engine.Command, identity.Engine.Args)
	command := doc.Snippet{Anchor: "command", Text: format.CommandLine(identity.Engine.Env, words)}
	section := doc.Titled("Identity", "All that these numbers belong to.", command, parts)
	section.Anchor = "identity"
	return section
}

// unlessZero writes a count or a setting that is absent at zero.
func unlessZero[T comparable](value T, write func(T) string) string {
	if lo.IsEmpty(value) {
		return ""
	}
	return write(value)
}

func counted(n int, noun string) string {
	return unlessZero(n, func(n int) string { return format.Count(n, noun) })
}

func ifKnown(value *float64, unit string) string {
	return unlessZero(value, func(value *float64) string { return withUnit(value, unit) })
}

func hashFact(label, hash string) doc.Facts {
	if hash == "" {
		return nil
	}
	return doc.Facts{{Label: muted(label), Text: code(hash)}}
}

func fileList(noun string, files []record.File) doc.Folded {
	list := lo.Map(files, func(file record.File, _ int) doc.Paragraph {
		return paragraph(doc.Words(file.Path+" "), code(file.SHA256))
	})
	return folded(format.Count(len(files), noun), doc.List(list))
}

func engineFacts(engine record.Engine) doc.Section {
	return doc.Titled("Engine", "", slices.Concat(
		facts("Kind", cmp.Or(dotted(string(engine.Kind), engine.Backend), format.Unknown),
			"Version", cmp.Or(engine.Version, format.Unknown),
			"Attached to", engine.URL,
			"Binary", engine.Binary.Path),
		hashFact("SHA-256", engine.Binary.SHA256),
		hashFact("Commit", lo.FromPtr(engine.Checkout).Commit),
		facts("Options", settings(engine.Options),
			"Slots", unlessZero(lo.FromPtr(engine.Slots), strconv.Itoa),
			"Context of a slot", unlessZero(lo.FromPtr(engine.ContextTokens), strconv.Itoa),
			"Speculation", engine.Speculation,
			"Profilers", strings.Join(engine.Profilers, ", "),
			"Fields it refused", strings.Join(engine.RejectedFields, ", "),
			"Not identified", strings.Join(engine.Unknown, "; ")),
	), fileList("library", engine.Libraries))
}

func modelFacts(title string, model record.Model) doc.Section {
	return doc.Titled(title, "", slices.Concat(
		facts("Name", cmp.Or(model.Name, format.Unknown),
			"Quantization", model.Quantization,
			"Architecture", dotted(model.Architecture, counted(model.Layers, "layer")),
			"Parameters", unlessZero(model.Parameters, humanize.Comma),
			"Size", unlessZero(model.Bytes, format.Bytes),
			"Read for a token", unlessZero(model.ActiveBytes, format.Bytes),
			"Trained context", unlessZero(model.ContextTokens, strconv.Itoa)),
		hashFact("SHA-256", model.SHA256),
	), fileList("file", model.Files))
}

// DeviceFacts says in a line what a device is, but for its name.
func DeviceFacts(device record.Device) string {
	return dotted(device.ID, strings.TrimSpace(lo.FromPtr(device.Driver)+" "+lo.FromPtr(device.DriverVersion)),
		unlessZero(lo.FromPtr(device.Firmware), func(version string) string { return "firmware " + version }),
		ifKnown(gibibytes(device.MemoryBytes), "GiB"), ifKnown(device.PowerCapW, "W cap"))
}

func (r Run) machineFacts() doc.Section {
	var list doc.Facts
	for _, device := range r.Identity.Devices {
		kind := strings.ToUpper(cmp.Or(string(device.Kind), "device"))
		list = append(list, facts(kind, dotted(device.Name, DeviceFacts(device)))...)
	}
	host, origin := r.Identity.Host, lo.FromPtr(r.Origin)
	return doc.Titled("Machine", "", append(list, facts(
		"Placement", r.Placement,
		"Host", dotted(host.CPU, counted(host.Threads, "thread"), ifKnown(gibibytes(host.MemoryBytes), "GiB")),
		"System", dotted(host.OS, host.Kernel, host.Arch),
		"Assay", r.Identity.Assay,
		"Imported from", dotted(origin.File, origin.Kind))...))
}

func (r Run) workloadFacts() doc.Section {
	identity := r.Identity
	return doc.Titled("Workload", "", slices.Concat(
		facts("Experiment", r.Experiment, "Suite", dotted(identity.Suite.Name, identity.Suite.Version)),
		hashFact("SHA-256", identity.Suite.SHA256),
		facts("Token cap", unlessZero(r.Workload.MaxTokens, strconv.Itoa),
			"Sampling", samplingInFull(r.Workload.Sampling),
			"Took", format.Seconds(r.ElapsedS),
			"Live view", lo.Ternary(r.LiveView, "open during the run", "not open"),
			"Pins", settings(identity.Pins),
			"Recipe's notes", identity.Notes)))
}

func samplingInFull(sampling record.Sampling) string {
	if sampling.Temperature == 0 {
		return "greedy"
	}
	set := map[string]any{"temperature": sampling.Temperature}
	if sampling.TopP != nil {
		set["top_p"] = *sampling.TopP
	}
	if sampling.TopK != nil {
		set["top_k"] = *sampling.TopK
	}
	if sampling.Seed != nil {
		set["seed"] = *sampling.Seed
	}
	return settings(set)
}
