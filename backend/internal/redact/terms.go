package redact

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"
)

// term is one known private text.
type term struct {
	kind    Kind
	with    string
	hint    string         // in lower case; a text without it cannot match
	pattern *regexp.Regexp // each of its groups is replaced
	accept  func(before, after string) bool
}

func (r *Redactor) add(t term) {
	key := string(t.kind) + t.pattern.String()
	if !r.known[key] {
		r.known[key] = true
		r.terms = append(r.terms, t)
		clear(r.clean)
	}
}

func (r *Redactor) findTerms(text, lower string) []span {
	var found []span
	for _, t := range r.terms {
		if !strings.Contains(lower, t.hint) {
			continue
		}
		for _, at := range t.pattern.FindAllStringSubmatchIndex(text, -1) {
			if !t.accept(text[:at[0]], text[at[1]:]) {
				continue
			}
			for group := range slices.Chunk(at[2:], 2) {
				found = append(found, span{group[0], group[1], t.kind, t.with})
			}
		}
	}
	return found
}

func group(text string) string { return "(" + regexp.QuoteMeta(text) + ")" }

// wherever accepts every match of a word, unless that is short or could be a
// piece of a hash or number: then it must stand alone.
func wherever(word string) func(before, after string) bool {
	if utf8.RuneCountInString(word) < 4 || len(word) < 16 && strings.Trim(word, "0123456789abcdefABCDEF.") == "" {
		return standsAlone
	}
	return func(string, string) bool { return true }
}

// addListed removes an entry of the user's list in any letter case. Its parts
// go one by one, and a flag keeps its dashes, so that commands keep their shape.
func (r *Redactor) addListed(entry, with string) {
	parts := strings.FieldsFunc(strings.ToValidUTF8(entry, " "), func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`="`, c) })
	if len(parts) == 0 {
		return
	}
	shapes := lo.Map(parts, func(part string, _ int) string {
		name := cmp.Or(strings.TrimLeft(part, "-"), part)
		return part[:len(part)-len(name)] + group(name)
	})
	// "--flag value" is also written --flag=value, ["--flag", "value"] and "--flag" = ["value"].
	pattern := regexp.MustCompile(`(?i)` + strings.Join(shapes, `[\s=,"'\[\x00]+`))
	r.add(term{Listed, with, strings.ToLower(parts[0]), pattern, wherever(entry)})
}

func (r *Redactor) addHome(folder string) {
	folder = strings.TrimRight(strings.ToValidUTF8(folder, ""), `/\`)
	if len(folder) < 2 {
		return
	}
	r.add(term{Home, "~", strings.ToLower(folder), regexp.MustCompile(group(folder)), func(before, after string) bool {
		continues := startsWith(after, isNamePart) || strings.HasPrefix(after, ".") && startsWith(after[1:], isAlphanumeric)
		return !endsWith(before, isNamePart) && !continues
	}})
}

func (r *Redactor) addHost(name string) {
	name = strings.Trim(name, "[]")
	if address, err := netip.ParseAddr(name); err == nil {
		if !address.IsLoopback() && !address.IsUnspecified() {
			r.addName(Host, name)
		}
		return
	}
	if short, _, _ := strings.Cut(name, "."); short != "localhost" {
		r.addName(Host, name)
		r.addName(Host, short)
	}
}

// addName removes a user's or host's name wherever it stands alone. A name
// that is also an ordinary word goes only where the text around it makes it a name.
func (r *Redactor) addName(kind Kind, name string) {
	if name == "" || !utf8.ValidString(name) {
		return
	}
	with, label, marked := Placeholder+"-USER", "user ", markedAsUser
	if kind == Host {
		with, label, marked = hostMark, "host ", markedAsHost
	}
	accept := standsAlone
	if isOrdinary(name) {
		accept = func(before, after string) bool {
			// "the user a hint" names nobody.
			introduced := len(name) > 1 && strings.HasSuffix(strings.ToLower(tail(before)), label) && !startsWith(after, isNamePart)
			return standsAlone(before, after) && (introduced || marked(tail(before), after))
		}
	}
	r.add(term{kind, with, strings.ToLower(name), regexp.MustCompile(`(?i)` + group(name)), accept})
}

var (
	userLabel  = regexp.MustCompile(`(?i)(?:(?:\b|_)(?:user|username|logname|login|owner)["']?\s*[=:]\s*["']?|--user(?:name)?[ =\x00]|~|/(?:media|mnt|scratch|data|users|tmp)/)$`)
	hostLabel  = regexp.MustCompile(`(?i)(?:(?:host|hostname|node)["']?\s*[=:]\s*["']?|--(?:host|rpc)(?:[ =\x00]|["']\s*,\s*["'])|://\[?|\w@)$`)
	hostSuffix = regexp.MustCompile(`^(?::\d{4,5}\b|\.(?:local|lan)\b)`)
)

func markedAsUser(before, after string) bool {
	return strings.HasPrefix(after, "@") || userLabel.MatchString(before) && !startsWith(after, isNamePart)
}

func markedAsHost(before, after string) bool {
	return hostLabel.MatchString(before) && !startsWith(after, isNamePart) || hostSuffix.MatchString(after)
}

func tail(text string) string { return text[max(0, len(text)-32):] }

// ordinary holds stock account, host and key names, and names that are also
// words of prose, flags, engines or hardware.
var ordinary = lo.Keyify(strings.Fields(`
	root admin administrator user guest test tester demo default nobody runner build builder home work main master
	ubuntu debian fedora arch archlinux nixos linux windows docker container local host node server client desktop laptop
	workstation tower machine system service data cloud worker bench benchmark assay
	llama ollama vllm lemonade openai model models engine cuda rocm sycl vulkan intel nvidia radeon ryzen xeon epyc strix
	halo framework battlemage gemma qwen mistral deepseek control draft cache context batch flash token tokens
	will mark bill frank grant chase drew miles major page read long young
	none null true false empty dummy secret password`))

func isOrdinary(name string) bool {
	return utf8.RuneCountInString(name) < 4 || lo.HasKey(ordinary, strings.ToLower(name)) || strings.Trim(name, "0123456789") == ""
}

// standsAlone says that a match is no piece of a longer word, number or address.
func standsAlone(before, after string) bool {
	numberBefore := endsWith(before, isNumberMark) && endsWith(before[:len(before)-1], unicode.IsDigit)
	numberAfter := strings.HasPrefix(after, ".") && startsWith(after[1:], unicode.IsDigit)
	return !endsWith(before, isAlphanumeric) && !startsWith(after, isAlphanumeric) && !numberBefore && !numberAfter
}

func isNumberMark(c rune) bool   { return c == '.' || c == ':' }
func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
func isNamePart(c rune) bool     { return isAlphanumeric(c) || c == '-' || c == '_' }

func startsWith(text string, is func(rune) bool) bool {
	c, _ := utf8.DecodeRuneInString(text)
	return is(c)
}

func endsWith(text string, is func(rune) bool) bool {
	c, _ := utf8.DecodeLastRuneInString(text)
	return is(c)
}
