package findings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/flags"
)

// fact is one thing about a run that a comparison names when it differs.
type fact struct {
	field, value string
	major        bool
}

// configFacts is what makes two runs repeats of one configuration.
func configFacts(run analysis.Summary) []fact {
	identity, engine := run.Identity, run.Identity.Engine
	facts := []fact{
		{"model file", modelFile(identity.Model), true},
		{"quantization", identity.Model.Quantization, true},
		{"engine", string(engine.Kind), true},
		{"device", phrase.Devices(identity), true},
		{"lane", string(run.Lane), true},
		{"suite", phrase.Suite(identity.Suite) + phrase.Aside(phrase.ShortHash(identity.Suite.SHA256)), true},
		{"token cap", fmt.Sprint(run.Workload.MaxTokens) + phrase.When(run.Workload.IgnoreEOS, ", forced"), true},
		{"sampling", phrase.Sampling(run.Workload.Sampling), true},
		{"load", phrase.Load(run.Workload), true},
		{"engine version", engine.Version, false},
		{"backend", engine.Backend, false},
		{"engine binary", phrase.ShortHash(engine.Binary.SHA256), false},
		{"server", phrase.When(engine.Attached, engine.URL), false},
		{"draft model", modelFile(lo.FromPtr(identity.Draft)), false},
		{"changing text", phrase.When(identity.HeldStill, "held still"), false},
		{"speculation", engine.Speculation, false},
	}
	for _, library := range engine.Libraries {
		facts = append(facts, fact{field: "library " + path.Base(library.Path), value: phrase.ShortHash(library.SHA256)})
	}
	for _, flag := range flags.Split(engine.Args) {
		facts = append(facts, fact{field: cmp.Or(flag.Name, "arguments"), value: cmp.Or(strings.Join(flag.Values, " "), "given")})
	}
	env := lo.MapValues(lo.OmitByKeys(engine.Env, record.DeviceSelectors), func(value, _ string) string { return cmp.Or(value, `""`) })
	options := lo.MapValues(engine.Options, func(value any, _ string) string {
		text, _ := json.Marshal(value) // it came from TOML or JSON
		return string(text)
	})
	return slices.Concat(facts, mapFacts("env ", env), mapFacts("option ", options), mapFacts("pin ", identity.Pins), machineFacts(identity))
}

func machineFacts(identity record.Identity) []fact {
	of := func(pick func(record.Device) string) string {
		return phrase.Distinct(lo.Map(record.WorkingDevices(identity.Devices), func(d record.Device, _ int) string { return pick(d) }), ", ")
	}
	return []fact{
		{field: "driver", value: of(func(d record.Device) string {
			return strings.TrimSpace(lo.FromPtr(d.Driver) + " " + lo.FromPtr(d.DriverVersion))
		})},
		{field: "firmware", value: of(func(d record.Device) string { return lo.FromPtr(d.Firmware) })},
		{field: "power cap", value: of(func(d record.Device) string {
			return phrase.When(d.PowerCapW != nil, fmt.Sprintf("%g W", lo.FromPtr(d.PowerCapW)))
		})},
		{field: "CPU", value: identity.Host.CPU},
		{field: "kernel", value: identity.Host.Kernel},
	}
}

// circumstances differ between repeats of one configuration, but are worth naming.
func circumstances(run analysis.Summary) []fact {
	return append(mapFacts("env ", lo.PickByKeys(run.Identity.Engine.Env, record.DeviceSelectors)), []fact{
		{field: "device ids", value: phrase.Distinct(lo.Map(record.WorkingDevices(run.Identity.Devices), func(d record.Device, _ int) string { return d.ID }), ", ")},
		{field: "engine source", value: run.Identity.Engine.Checkout.String()},
		{field: "operating system", value: run.Identity.Host.OS},
		{field: "live view", value: cmp.Or(phrase.When(run.LiveView, "open"), "closed")},
		{field: "Assay version", value: run.Identity.Assay},
	}...)
}

// modelFile goes by the hash: a renamed file is the same model.
func modelFile(model record.Model) string { return cmp.Or(phrase.ShortHash(model.SHA256), model.Name) }

func mapFacts(prefix string, values map[string]string) []fact {
	return lo.Map(slices.Sorted(maps.Keys(values)), func(key string, _ int) fact { return fact{field: prefix + key, value: values[key]} })
}

// byField joins the values of a flag that was given several times, in order.
func byField(facts []fact) map[string]string {
	values := map[string]string{}
	for _, f := range facts {
		values[f.field] = strings.TrimSpace(values[f.field] + " " + f.value)
	}
	return values
}

// identified returns the side's runs that got far enough to know their engine.
func (s side) identified() []analysis.Summary {
	return lo.Filter(s.shown(), func(run analysis.Summary, _ int) bool { return run.Answered > 0 || run.Imported != nil })
}

// differences lists all that two sides' identities do not share, the major first.
func differences(control, candidate side) []Difference {
	a, b := control.identified(), candidate.identified()
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	var fields []fact
	libraries := libraryNames{}
	read := func(run analysis.Summary, _ int) map[string]string {
		facts := append(configFacts(run), circumstances(run)...)
		for i := range facts {
			facts[i].field = libraries.first(facts[i].field)
		}
		fields = append(fields, facts...)
		return byField(facts)
	}
	ours, theirs := lo.Map(a, read), lo.Map(b, read)
	var found []Difference
	for _, f := range lo.UniqBy(fields, func(f fact) string { return f.field }) {
		value := func(runs []map[string]string) string {
			return phrase.Distinct(lo.Map(runs, func(facts map[string]string, _ int) string { return cmp.Or(facts[f.field], "none") }), " or ")
		}
		if d := (Difference{f.field, value(ours), value(theirs), f.major}); d.Control != d.Candidate {
			if f.field == "model file" {
				d.Control, d.Candidate = modelNames(a), modelNames(b)
			}
			found = append(found, d)
		}
	}
	return found
}

// libraryNames has the first name under which each library was seen. A kept build has libggml.so.0.12 as libggml.so.0.
type libraryNames map[string]string

func (seen libraryNames) first(field string) string {
	stem, _, versioned := strings.Cut(field, ".so.")
	if !versioned {
		return field
	}
	seen[stem] = cmp.Or(seen[stem], field)
	return seen[stem]
}

func modelNames(runs []analysis.Summary) string {
	return phrase.Distinct(lo.Map(runs, func(run analysis.Summary, _ int) string {
		return run.Identity.Model.Name + phrase.Aside(phrase.ShortHash(run.Identity.Model.SHA256))
	}), " or ")
}
