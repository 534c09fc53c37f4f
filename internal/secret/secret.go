// Package secret recognises credentials by the names that they travel under,
// and masks them before they are stored or shown.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Mask stands where a secret stood.
const Mask = "***"

var (
	camelHump = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	word      = regexp.MustCompile(`[a-z0-9]+`)
	urlLogin  = regexp.MustCompile(`(://)([^/@\s]+)@`)
	// assignment finds what leads up to a value in a header, a query, JSON or a shell's line.
	assignment = regexp.MustCompile(`([\w.-]+["']?\s*[=:]|\B--?[\w-]+ )\s*["']?(?:(?i:bearer|basic) +)?`)
)

var (
	secretWords = []string{"secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey", "authorization", "cookie", "webhook"}
	// These mark a secret only at the end: HF_TOKEN is one, --token-limit is not.
	secretEndings = []string{"key", "keys", "token", "pass", "pat", "auth", "hft", "bearer"}
	// These say where a secret is kept, or that a "token" is a model's.
	placeEndings = []string{"file", "path", "env", "dir"}
	modelTokens  = []string{"bos", "eos", "eot", "pad", "unk", "per", "stop", "first", "max", "cache", "public"}
)

// IsName reports whether a flag, variable or field of this name holds a secret.
func IsName(name string) bool {
	words := word.FindAllString(strings.ToLower(camelHump.ReplaceAllString(name, "${1}_${2}")), -1)
	for len(words) > 1 && strings.Trim(words[len(words)-1], "0123456789") == "" {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || slices.Contains(placeEndings, words[len(words)-1]) {
		return false
	}
	if slices.ContainsFunc(words, func(w string) bool { return slices.Contains(secretWords, w) }) ||
		strings.Contains(strings.Join(words, "_"), "api_key") {
		return true
	}
	if len(words) > 1 && slices.Contains(modelTokens, words[len(words)-2]) {
		return false
	}
	return slices.Contains(secretEndings, words[len(words)-1])
}

// IsSwitch says that a value is no secret whatever its name, as in HF_HUB_DISABLE_IMPLICIT_TOKEN=1.
func IsSwitch(value string) bool {
	return slices.Contains([]string{"true", "false", "on", "off", "none", "null", "nil"}, strings.ToLower(value)) ||
		len(value) < 4 && strings.Trim(value, "-0123456789") == "" || strings.HasPrefix(value, "--") || strings.Trim(value, "*") == ""
}

// MaskArgs returns a command line without its secrets.
func MaskArgs(args []string) []string { return maskArgs(args, func(string) {}) }

// MaskEnv returns an environment without its secrets.
func MaskEnv(env map[string]string) map[string]string { return maskEnv(env, func(string) {}) }

// MaskText masks the logins of URLs, and values assigned to secret names.
func MaskText(text string) string { return maskText(text, func(string) {}) }

// Values lists what MaskArgs and MaskEnv would hide, so that it can be removed
// from a log too.
func Values(args []string, env map[string]string) []string {
	var values []string
	found := func(value string) { values = append(values, strings.Split(value, ",")...) }
	maskArgs(args, found)
	maskEnv(env, found)
	return values
}

func maskArgs(args []string, found func(string)) []string {
	masked := slices.Clone(args)
	hidden, several := false, false
	for i, arg := range args {
		name, value, assigned := strings.Cut(arg, "=")
		switch {
		case hidden && !strings.HasPrefix(arg, "-"):
			found(arg)
			masked[i], hidden = Mask, several
		case assigned && !strings.ContainsAny(name, "?{") && !strings.Contains(arg, " ") && IsName(name):
			found(value)
			masked[i], hidden = name+"="+Mask, false
		default:
			masked[i] = maskText(arg, found)
			hidden = strings.HasPrefix(arg, "-") && !assigned && IsName(arg)
			several = arg == "--api-key" // vLLM takes a list
		}
	}
	return masked
}

func maskEnv(env map[string]string, found func(string)) map[string]string {
	if env == nil {
		return nil
	}
	masked := make(map[string]string, len(env))
	for name, value := range env {
		if IsName(name) && value != "" {
			found(value)
			masked[name] = Mask
		} else {
			masked[name] = maskText(value, found)
		}
	}
	return masked
}

func maskText(text string, found func(string)) string {
	for _, login := range urlLogin.FindAllStringSubmatch(text, -1) {
		found(login[2])
	}
	text = urlLogin.ReplaceAllString(text, "${1}"+Mask+"@")

	var out strings.Builder
	done := 0
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if at[0] < done || !IsName(text[at[2]:at[3]]) {
			continue
		}
		value := text[at[1]:]
		if end := strings.IndexAny(value, "\"'&} \t\r\n"); end >= 0 {
			value = value[:end]
		}
		if value != "" {
			found(value)
			out.WriteString(text[done:at[1]] + Mask)
			done = at[1] + len(value)
		}
	}
	return out.String() + text[done:]
}
