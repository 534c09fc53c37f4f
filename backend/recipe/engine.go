package recipe

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/home"
	"assay/internal/tomldoc"
	"assay/internal/userfile"
)

// Kinds lists the engines.
func Kinds() []string {
	return lo.Map(adapter.All, func(e *adapter.Engine, _ int) string { return string(e.Kind) })
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	headerName   = regexp.MustCompile(`^[\w-]+$`)
	sha256Hex    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// flagAndMore is a flag that shares its string with a value or another flag.
	flagAndMore = regexp.MustCompile(`^\s*--?[A-Za-z][\w.-]*\s`)
)

// override lays the keys of [engine], or of an arm, over spec.
func override(spec *record.EngineSpec, t table) {
	for key, field := range map[string]*string{
		"model": &spec.Model, "draft_model": &spec.DraftModel, "quantization": &spec.Quantization,
	} {
		if t.has(key) {
			*field = t.text(key)
		}
	}
	if t.has("command") {
		spec.Command, spec.Build = t.command(t.get("command")), ""
	}
	if t.has("build") {
		spec.Build = t.build(t.get("build"))
	}
	if t.has("url") {
		spec.URL = readURL(t)
	}
	if t.has("devices") {
		spec.Devices = t.list("devices")
	}
	if t.has("api_key_env") {
		if spec.APIKeyEnv = t.text("api_key_env"); spec.APIKeyEnv != "" && !variableName.MatchString(spec.APIKeyEnv) {
			t.fail("api_key_env", "api_key_env is not the name of a variable", `export the key, and name its variable here: api_key_env = "MY_API_KEY"`)
		}
	}
	spec.ModelSHA256 = readHash(t, "model_sha256", spec.ModelSHA256)
	spec.EngineSHA256 = readHash(t, "engine_sha256", spec.EngineSHA256)
	spec.StartTimeoutS = t.seconds("start_timeout_s", spec.StartTimeoutS)
	addArgs(spec, readArgs(t, spec.Kind))
	for _, entry := range t.entries("env") {
		spec.Env = with(spec.Env, t.variable(entry), t.scalar(entry))
	}
	for _, entry := range t.entries("headers_env") {
		variable := t.scalar(entry)
		if !headerName.MatchString(entry.Key) || !variableName.MatchString(variable) {
			t.failAt(entry, "headers_env takes the name of a header and that of a variable",
				`export the value, and name its variable here: headers_env = { X-Team = "MY_TEAM" }`)
		}
		spec.HeadersEnv = with(spec.HeadersEnv, entry.Key, variable)
	}
	for _, entry := range t.entries("options") {
		spec.Options = with(spec.Options, t.option(entry), entry.Value())
	}
}

// workloadOptions maps the request fields that define the work to the keys that
// set them. As options, they would change a number without its limits saying so.
var workloadOptions = map[string]string{
	"temperature": "temperature", "top_p": "top_p", "top_k": "top_k", "seed": "seed",
	"max_tokens": "max_tokens", "max_completion_tokens": "max_tokens", "num_predict": "max_tokens", "n_predict": "max_tokens",
	"ignore_eos": "ignore_eos", "min_tokens": "ignore_eos", "messages": "suite", "prompt": "suite",
}

func (r *reader) option(entry *tomldoc.Node) string {
	if key, isWork := workloadOptions[entry.Key]; isWork {
		r.failAt(entry, fmt.Sprintf("the option %s changes the work, which all arms share", entry.Key), fmt.Sprintf("set %s under [workload]", key))
	}
	return entry.Key
}

func (r *reader) variable(entry *tomldoc.Node) string {
	if !variableName.MatchString(entry.Key) {
		r.failAt(entry, fmt.Sprintf("%q is not the name of a variable", entry.Key), "use letters, digits and underscores")
	}
	return entry.Key
}

func readHash(t table, key, absent string) string {
	if !t.has(key) {
		return absent
	}
	hash := strings.TrimPrefix(strings.ToLower(t.text(key)), "sha256:")
	if hash != "" && !sha256Hex.MatchString(hash) {
		t.fail(key, key+" is not a SHA-256", "give all 64 hexadecimal digits, as sha256sum prints them")
	}
	return hash
}

func readURL(t table) string {
	text := t.text("url")
	address, err := url.Parse(text)
	switch {
	case text == "":
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		t.fail("url", "url is not an http or https address", `write it as url = "http://127.0.0.1:8080"`)
	case t.get("command").Strings() != nil && t.get("command").Strings()[0] != "":
		t.fail("url", "url attaches to a running server, but command launches one", "remove one of the two")
	case t.text("build") != "":
		t.fail("url", "url attaches to a running server, but build launches one", "remove one of the two")
	}
	return text
}

func (r *reader) command(node *tomldoc.Node) []string {
	words := r.strings(node)
	if len(words) == 0 || words[0] == "" {
		return nil
	}
	if node.Scalar() && strings.Contains(words[0], " -") && !userfile.Exists(r.path(words[0])) {
		r.failAt(node, "command is not passed through a shell, so this would be the name of one program", "write it as a list: "+asList(words[0]))
	}
	for i, word := range words {
		words[i] = home.Expand(word)
	}
	if strings.ContainsRune(filepath.ToSlash(words[0]), '/') {
		words[0] = r.path(words[0])
	}
	return words
}

func asList(line string) string {
	words, err := shellquote.Split(line)
	if err != nil {
		words = strings.Fields(line)
	}
	return tomldoc.Encode(words)
}

func readArgs(t table, kind record.EngineKind) []string {
	args := t.list("args")
	for i, arg := range args {
		item := t.get("args").Items()[i]
		switch {
		case flagAndMore.MatchString(arg):
			t.failAt(item, fmt.Sprintf("%q would reach the engine as one argument", arg), "give each word its own quotes: "+asList(arg))
		case strings.IndexAny(arg, "–—") == 0:
			t.failAt(item, fmt.Sprintf("%q begins with a typographic dash", arg), "type - or -- in its place")
		default:
			name, _, _ := strings.Cut(arg, "=")
			t.checkFlag(item, name, kind)
		}
	}
	return args
}

// checkFlag refuses a flag that would load another model than the one on record.
func (r *reader) checkFlag(at *tomldoc.Node, name string, kind record.EngineKind) {
	if engine := adapter.For(kind); slices.Contains(engine.ModelFlags, engine.Flags.Canonical(name)) {
		r.failAt(at, name+" would load a model that Assay has not identified", "remove it, and name the model with the key model")
	}
}

// addArgs takes a draft model out of the flags, so that it is hashed like any other.
func addArgs(spec *record.EngineSpec, args []string) {
	dialect, draftFlag := adapter.For(spec.Kind).Flags, adapter.For(spec.Kind).DraftFlag
	spec.Args = dialect.Merge(spec.Args, args)
	if draft, ok := dialect.Find(args, draftFlag); ok && draftFlag != "" && len(draft.Values) == 1 {
		spec.DraftModel, spec.Args = draft.Values[0], dialect.Without(spec.Args, draftFlag)
	}
}

// settle makes the paths of a finished spec absolute.
func (r *reader) settle(spec record.EngineSpec) record.EngineSpec {
	spec.Model, spec.DraftModel = r.modelRef(spec, spec.Model), r.modelRef(spec, spec.DraftModel)
	if len(spec.Env) == 0 {
		spec.Env = nil
	}
	if len(spec.Options) == 0 {
		spec.Options = nil
	}
	return spec
}

// modelRef tells a path, which it makes absolute, from a name that the server knows.
func (r *reader) modelRef(spec record.EngineSpec, ref string) string {
	if ref == "" || strings.HasPrefix(ref, "hf:") {
		return ref
	}
	path, engine := r.path(ref), adapter.For(spec.Kind)
	switch {
	case filepath.IsAbs(home.Expand(ref)) || strings.HasPrefix(ref, "./") || strings.HasPrefix(ref, "../"):
		return path
	case spec.URL != "" || engine.Models == adapter.OwnNames:
		return ref
	case engine.Models == adapter.ModelFiles || userfile.Exists(filepath.Join(path, "config.json")):
		return path
	case strings.EqualFold(filepath.Ext(ref), ".gguf") && (!engine.Generic() || userfile.Exists(path)):
		return path
	}
	return ref
}
