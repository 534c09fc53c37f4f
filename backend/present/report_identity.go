package present

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

func describeHost(r run) string {
	host := r.Identity.Host
	parts := []string{host.CPU}
	if host.Threads > 0 {
		parts = append(parts, format.Count(host.Threads, "thread"))
	}
	if host.MemoryBytes != nil {
		parts = append(parts, format.Bytes(*host.MemoryBytes)+" of memory")
	}
	parts = append(parts, host.OS)
	if host.Kernel != "" {
		parts = append(parts, "kernel "+host.Kernel)
	}
	text := cmp.Or(strings.Join(lo.Compact(append(parts, host.Arch)), ", "), "A machine that was not identified")
	if r.Identity.Engine.Remote {
		text += ". The engine ran on another host, whose devices are unknown"
	}
	return text
}

func (w *writer) machines() {
	machines := lo.PartitionBy(w.own, describeHost)
	if len(machines) == 1 {
		w.add(doc.Heading{Level: 2, Text: "The machine"})
	} else if len(machines) > 1 {
		w.add(doc.Heading{Level: 2, Text: "The machines"})
	}
	for i, runs := range machines {
		name := fmt.Sprintf("machine %d", i+1)
		w.add(doc.Paragraph{Name: name, Text: slices.Concat(words("%s (", describeHost(runs[0])), links(runs), words(")."))})
		table := doc.NewTable("Device", "ID", "Driver", "#Memory", "#Power cap")
		for _, r := range runs {
			for _, d := range r.Identity.Devices {
				driver := strings.TrimSpace(lo.FromPtr(d.Driver) + " " + lo.FromPtr(d.DriverVersion))
				table.Rows = append(table.Rows,
					row(name+", "+d.ID, known(d.Name), code(d.ID), known(driver), size(d.MemoryBytes), powerCap(d)))
			}
		}
		if table.Rows = lo.UniqBy(table.Rows, func(r doc.Row) string { return fmt.Sprint(r) }); len(table.Rows) > 0 {
			w.add(table)
		}
	}
}

// pin is one fact that a number belongs to.
type pin struct{ name, value string }

func pinsOf(r run) []pin {
	identity, engine := r.Identity, r.Identity.Engine
	pins := []pin{
		{"Engine", engineName(engine)},
		{"Engine hash", lo.CoalesceOrEmpty(engine.Binary.SHA256, format.Unknown)},
		{"Engine commit", lo.FromPtr(engine.Checkout).Commit},
		{"Uncommitted diff", lo.FromPtr(engine.Checkout).DiffSHA256},
		{"Arguments", format.Command(engine.Args...)},
		{"Environment", settings(engine.Env)},
		{"Options", settings(engine.Options)},
		{"Model", describeModel(identity.Model)},
		{"Model hash", lo.CoalesceOrEmpty(identity.Model.SHA256, format.Unknown)},
		{"Draft model", describeModel(lo.FromPtr(identity.Draft))},
		{"Draft hash", lo.FromPtr(identity.Draft).SHA256},
		{"Suite", strings.TrimSpace(identity.Suite.Name + " " + identity.Suite.Version)},
		{"Suite hash", identity.Suite.SHA256},
		{"Assay", identity.Assay},
		{"Notes", identity.Notes},
	}
	for _, name := range slices.Sorted(maps.Keys(identity.Pins)) {
		pins = append(pins, pin{name, identity.Pins[name]})
	}
	return lo.Filter(pins, func(p pin, _ int) bool { return p.value != "" })
}

func describeModel(model record.Model) string {
	parts := []string{model.Name, model.Quantization}
	if model.Bytes > 0 {
		parts = append(parts, format.Bytes(model.Bytes))
	}
	return strings.Join(lo.Compact(parts), ", ")
}

func settings[V any](values map[string]V) string {
	return strings.Join(lo.Map(slices.Sorted(maps.Keys(values)), func(name string, _ int) string {
		return name + "=" + format.Command(fmt.Sprint(values[name]))
	}), " ")
}

func librariesOf(r run) []pin {
	return lo.Map(r.Identity.Engine.Libraries, func(file record.File, _ int) pin {
		return pin{path.Base(file.Path), file.SHA256}
	})
}

func (w *writer) pins() {
	w.section("Pins", "The exact files and settings that the numbers belong to. Hashes are SHA-256.", w.pinTable(pinsOf))
	if libraries := w.pinTable(librariesOf); len(libraries.Rows) > 0 {
		w.add(folded("The SHA-256 of each library that the engine loaded", libraries))
	}
}

// pinTable lists each fact once, with the arms that it holds for.
func (w *writer) pinTable(pinsOf func(run) []pin) doc.Table {
	var order []pin
	holders := map[pin][]run{}
	for _, r := range slices.Concat(w.arms...) {
		for _, p := range lo.Uniq(pinsOf(r)) {
			if holders[p] == nil {
				order = append(order, p)
			}
			holders[p] = append(holders[p], r)
		}
	}
	table := doc.NewTable("Pin", "Value", "For")
	for _, p := range slices.Concat(lo.PartitionBy(order, func(p pin) string { return p.name })...) {
		table.Rows = append(table.Rows, row("pin "+p.name, doc.Words(p.name), code(p.value), w.holders(holders[p])))
	}
	return table
}

// holders names some of Assay's runs in the fewest words.
func (w *writer) holders(runs []run) doc.Text {
	if len(runs) == len(w.own) {
		return doc.Words("all runs")
	}
	held := lo.CountValuesBy(runs, armOf)
	var names []string
	for _, arm := range w.arms {
		if n := held[armOf(arm[0])]; n == len(arm) {
			names = append(names, w.armName(arm[0]))
		} else if n > 0 {
			return links(runs)
		}
	}
	return doc.Words(strings.Join(names, "; "))
}
