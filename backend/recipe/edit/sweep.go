package edit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/internal/fault"
	"assay/internal/suggest"
	"assay/internal/tomldoc"
)

// Axis is one swept setting: a Name under Key, or a Key such as "model" alone.
type Axis struct{ Key, Name, Values string }

// Axes returns the sweep's settings, in order.
func (r *Recipe) Axes() []Axis {
	var axes []Axis
	for _, node := range r.at("sweep").Entries() {
		if node.Kind != tomldoc.Table && suggest.Fold(node.Key) != "exclude" {
			axes = append(axes, Axis{Key: node.Key, Values: axisText(node)})
		}
		for _, entry := range node.Entries() {
			axes = append(axes, Axis{node.Key, entry.Key, axisText(entry)})
		}
	}
	return axes
}

// axisText separates values with a comma and a space, since "1,1" is one value of some flags.
func axisText(values *tomldoc.Node) string {
	return strings.Join(lo.Map(values.Items(), func(value *tomldoc.Node, _ int) string {
		if value.Kind == tomldoc.Array {
			return joinWords(value.Strings())
		}
		if text := value.String(); strings.Contains(text, ",") || text == "" {
			return "'" + text + "'"
		}
		return value.String()
	}), ", ")
}

// axisValues splits at the commas outside single quotes.
func axisValues(text string) []string {
	quoted := false
	parts := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '\'')
		return r == ',' && !quoted
	})
	return lo.Compact(encodeAll(parts, strings.TrimSpace))
}

func (r *Recipe) setAxis(c Change) error {
	encoded := encodeAll(axisValues(c.Value), func(text string) string {
		switch inner, isQuoted := strings.CutPrefix(text, "'"); {
		case c.Key == "command":
			return encodeCommand(text)
		case isQuoted:
			return encodeText(strings.TrimSuffix(inner, "'"))
		case strings.Contains(text, " ") && areNumbers(text):
			return list(strings.Fields(text))
		}
		return encodeLoosely(text)
	})
	r.doc.Set(slices.Concat(r.place("sweep", c.Key), lo.Compact([]string{c.Name})), list(encoded))
	return nil
}

// startSweep sweeps a flag or variable of the engine's, over values near the control's.
func (r *Recipe) startSweep(c Change) error {
	current := r.at("engine", c.Key).Get(c.Name).String()
	if c.Key == "args" {
		flag, _ := adapter.For(r.Kind("engine")).Flags.Find(r.List("engine", "args"), c.Name)
		current = valueText(flag)
	}
	if !slices.ContainsFunc(r.Axes(), func(a Axis) bool { return a.Key == c.Key && a.Name == c.Name }) {
		c.Value = neighbours(current, c.Key == "args")
		return r.setAxis(c)
	}
	return nil
}

// neighbours leaves the current value out: the control already has it. It is empty where only the user can choose.
func neighbours(current string, isFlag bool) string {
	number, err := strconv.Atoi(current)
	switch {
	case err == nil && number > 1:
		return strconv.Itoa(number/2) + ", " + strconv.Itoa(number*2)
	case err == nil && number >= 0:
		return strconv.Itoa(1 - number)
	case current == "on":
		return "off"
	case current == "off":
		return "on"
	case current == "auto":
		return "on, off"
	case current == "" && isFlag:
		return "false"
	}
	return ""
}

func (r *Recipe) dropAxis(c Change) error {
	r.doc.Delete(slices.Concat(r.path("sweep", c.Key), lo.Compact([]string{c.Name})))
	r.removeIfEmpty("sweep", c.Key)
	for i, exclusion := range slices.Backward(r.at("sweep", "exclude").Items()) {
		if exclusion.Get(lo.CoalesceOrEmpty(c.Name, c.Key)) != nil {
			r.doc.SetItems(r.path("sweep", "exclude"), i, 1, false)
		}
	}
	r.removeIfEmpty("sweep", "exclude")
	r.removeIfEmpty("", "sweep")
	return nil
}

// Exclusions returns the combinations that the sweep leaves out, each as "-ub=1024, -fa=off | auto".
func (r *Recipe) Exclusions() []string {
	return lo.Map(r.at("sweep", "exclude").Items(), func(exclusion *tomldoc.Node, _ int) string {
		return strings.Join(lo.Map(exclusion.Entries(), func(entry *tomldoc.Node, _ int) string {
			values := strings.Join(entry.Strings(), " | ")
			if strings.Contains(values, ",") {
				values = "'" + values + "'"
			}
			return entry.Key + "=" + values
		}), ", ")
	})
}

func (r *Recipe) addExclusion(c Change) error {
	c.Index = len(r.Exclusions())
	return r.setExclusion(c)
}

// setExclusion replaces the exclusion at an index, or removes it for an empty value.
func (r *Recipe) setExclusion(c Change) error {
	count := len(r.Exclusions())
	if c.Index < 0 || c.Index > count {
		return &fault.Input{Problem: "that exclusion has moved or gone", Fix: "try again"}
	}
	var entries, encoded []string
	for _, setting := range axisValues(c.Value) {
		name, text := setting, ""
		if at := strings.IndexAny(setting, "= "); at >= 0 {
			name, text = setting[:at], strings.Trim(setting[at:], "=' ")
		}
		values := encodeAll(strings.Split(text, " | "), encodeLoosely)
		if text = values[0]; len(values) > 1 {
			text = list(values)
		}
		entries = append(entries, tomldoc.Key(name)+" = "+text)
	}
	if entries != nil {
		encoded = []string{"{ " + strings.Join(entries, ", ") + " }"}
	}
	r.doc.SetItems(r.place("sweep", "exclude"), c.Index, min(1, count-c.Index), true, encoded...)
	r.removeIfEmpty("sweep", "exclude")
	return nil
}
