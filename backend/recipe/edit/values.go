package edit

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/tomldoc"
)

// The keys that do not hold plain text.
var (
	numberKeys = strings.Fields(`max_tokens requests_per_level duration_s temperature top_p top_k seed ttft_target_ms tpot_target_ms
		stall_timeout_s first_token_timeout_s start_timeout_s telemetry_hz canary_repeats waves max_waves margin_pct max_loss_pct
		context take_turns hold_out_pct hold_out_seed cool_to_c idle_pct max_wait_s`)
	numberListKeys = []string{"concurrency", "arrival_rates", "depths", "new_tokens", "answer_tokens"}
	textListKeys   = []string{"tags", "devices"}
	boolKeys       = []string{"ignore_eos", "skip_held_out", "quick"}
	// groupKeys hold lists of lists, which a field shows as "a + b, c + d".
	groupKeys = []string{"slots", "together"}
)

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,14})(\.\d+)?$`)

// encodeLoosely writes a number or a truth value as one, and anything else as
// text, which the recipe's own checks then report at the field.
func encodeLoosely(text string) string {
	if text = strings.TrimSpace(text); plainNumber.MatchString(text) || text == "true" || text == "false" {
		return text
	}
	return tomldoc.Encode(text)
}

func encodeAll(texts []string, encode func(string) string) []string {
	return lo.Map(texts, func(text string, _ int) string { return encode(text) })
}

func encodeText(text string) string { return tomldoc.Encode(text) }

func list(encoded []string) string { return "[" + strings.Join(encoded, ", ") + "]" }

// joinWords undoes words. It quotes less than a shell needs, so ~ and * stay readable.
func joinWords(all []string) string {
	return strings.Join(encodeAll(all, func(word string) string {
		if word != "" && !strings.ContainsAny(word, " \t\n'\"\\") {
			return word
		}
		return singleQuoted(word)
	}), " ")
}

func commaList(text string) []string {
	return lo.Compact(encodeAll(strings.Split(text, ","), strings.TrimSpace))
}

func encodeCommand(text string) string {
	if all := words(text); len(all) != 1 {
		return tomldoc.Encode(all)
	}
	return tomldoc.Encode(words(text)[0])
}

func encodeValue(key, text string) string {
	switch {
	case slices.Contains(numberKeys, key) || slices.Contains(boolKeys, key):
		return encodeLoosely(text)
	case slices.Contains(numberListKeys, key):
		items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
		if len(items) == 1 {
			return encodeLoosely(items[0])
		}
		return list(encodeAll(items, encodeLoosely))
	case slices.Contains(textListKeys, key):
		return tomldoc.Encode(commaList(text))
	case slices.Contains(groupKeys, key):
		encode := encodeLoosely
		if key == "slots" {
			encode = encodeText
		}
		return list(encodeAll(commaList(text), func(group string) string {
			return list(encodeAll(strings.Fields(strings.ReplaceAll(group, "+", " ")), encode))
		}))
	case key == "command":
		return encodeCommand(text)
	case key == "model" || key == "draft_model":
		return tomldoc.Encode(hubRef(strings.TrimSpace(text)))
	}
	return tomldoc.Encode(text)
}

// hubRef turns the address of a file on the Hub into hf:OWNER/REPO/FILE.
func hubRef(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Host != "huggingface.co" {
		return text
	}
	const owner, repo, view, revision, file = 0, 1, 2, 3, 4
	parts := strings.SplitN(strings.Trim(address.Path, "/"), "/", file+1)
	if len(parts) <= file || parts[revision] != "main" || parts[view] != "blob" && parts[view] != "resolve" {
		return text
	}
	return "hf:" + parts[owner] + "/" + parts[repo] + "/" + parts[file]
}

// Has reports whether a table sets a key.
func (r *Recipe) Has(table, key string) bool { return r.at(table, key) != nil }

// Line returns the line of a key, or 0.
func (r *Recipe) Line(table, key string) int { return lo.FromPtr(r.at(table, key)).Line }

// Count returns the number of tables in a list such as "arms".
func (r *Recipe) Count(list string) int { return len(r.at(list).Items()) }

// List returns the items of a key.
func (r *Recipe) List(table, key string) []string { return r.at(table, key).Strings() }

// Text returns a key's value as its field shows it.
func (r *Recipe) Text(table, key string) string {
	if key == "command" {
		return joinWords(r.List(table, key))
	}
	if slices.Contains(groupKeys, key) {
		return strings.Join(lo.Map(r.at(table, key).Items(), func(group *tomldoc.Node, _ int) string {
			return strings.Join(group.Strings(), " + ")
		}), ", ")
	}
	return strings.Join(r.List(table, key), ", ")
}

// set writes a field. An empty one gives the key back its default.
func (r *Recipe) set(c Change) error {
	required := c.Key == "name" || c.Table == "engine" && c.Key == "model"
	if strings.TrimSpace(c.Value) == "" && c.Key == "slots" {
		return r.setCrossover(Change{})
	}
	if strings.TrimSpace(c.Value) == "" && !required {
		r.remove(c.Table, c.Key)
		r.forgetUnset(c.Table, func(name string) bool { return name == c.Key })
		return nil
	}
	r.put(c.Table, c.Key, encodeValue(c.Key, c.Value))
	// These exclude each other, and the one just filled in is the one meant.
	if other := map[string]string{"url": "command", "command": "url"}[c.Key]; other != "" {
		r.remove(c.Table, other)
	}
	return nil
}

// toggle puts Name in a list or takes it out, as Value is "true" or not.
func (r *Recipe) toggle(c Change) error {
	items := r.List(c.Table, c.Key)
	switch at := slices.Index(items, c.Name); {
	case c.Value == "true" && at < 0:
		r.doc.SetItems(r.place(c.Table, c.Key), len(items), 0, true, encodeText(c.Name))
	case c.Value != "true" && at >= 0:
		r.doc.SetItems(r.path(c.Table, c.Key), at, 1, false)
		r.removeIfEmpty(c.Table, c.Key)
	}
	return nil
}

// setLane also removes what the new lane would refuse, and what its form does not show.
func (r *Recipe) setLane(c Change) error {
	lane := analysis.LaneOf(record.Lane(c.Value))
	r.put(c.Table, "lane", encodeText(c.Value))
	for _, key := range recipe.LaneKeys {
		isLoad := key == "concurrency" || key == "arrival_rates"
		tooMany := isLoad && lane.Axis != analysis.ByLoad && len(r.List(c.Table, key)) > 1
		hidesDefault := key == "concurrency" && lane.Concurrency != nil && r.Text(c.Table, key) == "1"
		if !lane.Takes(key) || tooMany || hidesDefault {
			r.remove(c.Table, key)
		}
	}
	if _, builtIn := suite.BuiltIn(r.Text(c.Table, "suite")); builtIn {
		r.put(c.Table, "suite", encodeText(cmp.Or(lane.Suite, suite.Everyday)))
	}
	for _, key := range lane.Keys {
		if start := lane.Starts[key]; start != "" && !r.Has(c.Table, key) {
			r.put(c.Table, key, encodeText(start))
		}
	}
	return nil
}

// setKind drops a program that was another engine's.
func (r *Recipe) setKind(c Change) error {
	if !adapter.For(record.EngineKind(c.Value)).Generic() && r.Text(c.Table, "kind") != c.Value {
		r.remove(c.Table, "command")
	}
	return r.set(Change{Table: c.Table, Key: "kind", Value: c.Value})
}

// Pair is an entry of env, options or pins.
type Pair struct{ Name, Value string }

// Pairs returns the entries of such a table, in order.
func (r *Recipe) Pairs(table, key string) []Pair {
	return lo.Map(r.at(table, key).Entries(), func(entry *tomldoc.Node, _ int) Pair {
		if !entry.Scalar() {
			return Pair{entry.Key, r.doc.Written(entry)}
		}
		return Pair{entry.Key, entry.String()}
	})
}

// addPair takes NAME=value, or a name alone.
func (r *Recipe) addPair(c Change) error {
	name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(c.Value), "export "), "=")
	if c.Name = strings.TrimSpace(name); c.Name == "" {
		return &fault.Input{Problem: fmt.Sprintf("%q has no name", c.Value), Fix: "write NAME=value"}
	}
	if unquoted := words(value); len(unquoted) == 1 && strings.IndexAny(value, `"'`) == 0 {
		value = unquoted[0]
	}
	c.Value = cmp.Or(strings.TrimSpace(value), r.at("engine", c.Key).Get(c.Name).String())
	return r.setPair(c)
}

func (r *Recipe) setPair(c Change) error {
	encoded := encodeText(c.Value)
	if c.Key == "options" {
		encoded = encodeLoosely(c.Value)
		if root, err := tomldoc.Parse("v = " + c.Value); err == nil && !root.Get("v").Scalar() && !strings.ContainsAny(c.Value, "#\n") {
			encoded = c.Value
		}
	}
	r.doc.Set(append(r.place(c.Table, c.Key), c.Name), encoded)
	return nil
}

func (r *Recipe) dropPair(c Change) error {
	r.doc.Delete(append(r.path(c.Table, c.Key), c.Name))
	r.removeIfEmpty(c.Table, c.Key)
	r.forgetUnset(c.Table, func(name string) bool { return name == c.Name })
	return nil
}

// FileChange sets a key to a path.
func FileChange(table, key, path string) Change {
	if path = home.Abbreviate(path); key == "command" {
		path = joinWords([]string{path})
	}
	return Change{Op: "set", Table: table, Key: key, Value: path}
}
