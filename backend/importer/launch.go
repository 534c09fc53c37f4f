package importer

import (
	"regexp"
	"strings"

	"assay/backend/record"
)

// launch is what the log so far says of the program that is running. Most tools' results do not repeat it.
type launch struct {
	model, build, backend string
	settings              map[string]string
}

var (
	assignment = regexp.MustCompile(`(\w+) ?= ?(-?\w+)`)

	// launchLines each have a hint, which spares other lines the pattern.
	launchLines = []struct {
		hint    string
		pattern *regexp.Regexp
		note    func(l *launch, match []string)
	}{
		{".gguf", regexp.MustCompile(`(?:tensors from|loading model|\s-m|\s--model)[ =]+['"]?([^\s'"]+\.gguf)`), noteModel},
		{"ollama run ", regexp.MustCompile(`ollama run (?:--[\w-]+ +)*([\w.][\w.:/-]*)`), noteModel},
		{"Benchmark: ", regexp.MustCompile(`^Benchmark: (\S+)\s*$`), noteModel},
		{"Backend: ", regexp.MustCompile(`^Backend: (\S+/.*)`), func(l *launch, m []string) { l.backend = excerpt(m[1]) }},
		{"build", regexp.MustCompile(`\bbuild(?: =|:) (\d+) \((\w+)\)`), func(l *launch, m []string) {
			l.build = excerpt(m[2] + " (" + m[1] + ")")
		}},
		{"n_kv_max = ", regexp.MustCompile(`(n_kv_max = .*)`), noteSettings},
		{" chunks", regexp.MustCompile(`over (\d+) chunks(.*)`), func(l *launch, m []string) {
			noteSettings(l, []string{"", "chunks=" + m[1] + m[2]})
		}},
		{"Traffic request rate:", regexp.MustCompile(`Traffic request rate: +(\S+)`), func(l *launch, m []string) {
			l.settings = map[string]string{"request_rate": m[1]}
		}},
	}
)

func noteModel(l *launch, match []string) { l.model = ownLine(match[1], maxText) }

func noteSettings(l *launch, match []string) {
	const most = 64
	l.settings = map[string]string{}
	for _, pair := range assignment.FindAllStringSubmatch(match[1], most) {
		l.settings[pair[1]] = pair[2]
	}
}

func (l *launch) observe(line string) {
	if len(line) > maxRowBytes {
		return
	}
	for _, known := range launchLines {
		if strings.Contains(line, known.hint) {
			if match := known.pattern.FindStringSubmatch(line); match != nil {
				known.note(l, match)
			}
		}
	}
}

// take hands the launch to one result or table, lest the next be credited with this one's model.
func (l *launch) take() launch {
	taken := *l
	*l = launch{}
	return taken
}

func (r *result) describeLaunch(from launch) {
	r.Imported.Version, r.Identity.Engine.Version = from.build, from.build
	if from.model == "" {
		r.caveatf("The file does not name the model.")
		return
	}
	model := &r.Identity.Model
	model.Name, model.Files = baseName(from.model), []record.File{{Path: from.model}}
	model.Quantization = quantization.FindString(model.Name)
}
