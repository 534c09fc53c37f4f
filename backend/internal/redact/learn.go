package redact

import (
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"assay/backend/record"
	"assay/internal/secret"
)

// Learn reads the secrets, users and hosts that records name in their
// settings, so that they also go where nothing marks them, as in a log.
// Call it with every record before redacting any.
func (r *Redactor) Learn(experiments []record.Experiment, identities []record.Identity) {
	for _, experiment := range experiments {
		r.learnText(experiment.Plan.Recipe)
		r.learnText(experiment.Plan.RecipePath)
		for _, attached := range experiment.Plan.Attached {
			r.learnText(attached.Text)
		}
		for _, arm := range experiment.Plan.Arms {
			spec := arm.Engine
			r.learnLaunch(slices.Concat(spec.Command, spec.Args), spec.Env, spec.URL)
			r.learnText(spec.Model)
			r.addSecret(r.env[spec.APIKeyEnv])
			r.addSecret(spec.Env[spec.APIKeyEnv])
		}
	}
	for _, identity := range identities {
		r.learnLaunch(identity.Engine.Command, identity.Engine.Env, identity.Engine.URL)
		r.learnText(identity.Engine.Binary.Path)
		for _, file := range identity.Model.Files {
			r.learnText(file.Path)
		}
	}
}

func (r *Redactor) learnLaunch(args []string, env map[string]string, address string) {
	r.learnText(strings.Join(args, argumentBreak))
	for _, value := range slices.Sorted(slices.Values(secret.Values(args, env))) {
		r.addSecret(value)
	}
	r.learnAddresses(address)
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if flag == "--host" || flag == "--rpc" {
			r.learnAddresses(value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if addressVariable.MatchString(name) {
			r.learnAddresses(env[name])
		}
	}
}

var (
	addressVariable = regexp.MustCompile(`(?i)(?:^|_)(?:hostname|host_ip|addr|address|proxy|endpoint|url)$|^(?:OLLAMA|LLAMA_ARG|LEMONADE)_(?:HOST|RPC)$`)
	homeOwner       = regexp.MustCompile(`(?:` + pathStart + `(?:/var|/usr|/mnt/[a-z]|[A-Za-z]:)?|` + homeMount + `)/(?:home|Users)/(` + folderName + `)`)
)

func (r *Redactor) learnText(text string) {
	lower := strings.ToLower(text)
	for _, s := range findSecrets(text, lower) {
		r.addSecret(text[s.start:s.end])
	}
	for _, s := range findPatterns(text, lower) {
		if _, password, isLogin := strings.Cut(text[s.start:s.end], ":"); isLogin && s.kind == Secret {
			r.addSecret(password)
		}
	}
	for _, match := range homeOwner.FindAllStringSubmatch(text, -1) {
		r.addName(User, match[1])
	}
}

func (r *Redactor) learnSecrets(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if secret.IsName(name) {
			r.addSecret(env[name])
		}
	}
}

// addSecret passes over a value that is also an ordinary word, such as the key
// "ollama". That goes only where its name stands before it.
func (r *Redactor) addSecret(value string) {
	if !secret.IsSwitch(value) && !isOrdinary(value) && !strings.Contains(value, Placeholder) && utf8.ValidString(value) {
		r.add(term{Secret, secretMark, strings.ToLower(value), regexp.MustCompile(group(value)), wherever(value)})
	}
}

// learnAddresses takes URLs or HOST:PORT pairs, parted by commas.
func (r *Redactor) learnAddresses(list string) {
	for address := range strings.SplitSeq(list, ",") {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			password, _ := parsed.User.Password()
			r.addSecret(password)
			address = parsed.Hostname()
		} else if host, _, err := net.SplitHostPort(address); err == nil {
			address = host
		}
		if address != "huggingface.co" {
			r.addHost(address)
		}
	}
}
