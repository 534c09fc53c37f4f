// Package redact removes what is private from records before they leave the
// machine: secrets, user names, e-mail addresses, home folders, host names,
// serial numbers and the words of the user's own list.
//
// It works on the strings of typed values, never on encoded JSON, so numbers
// and field names are out of its reach. A placeholder such as REDACTED-HOST
// is valid in a TOML key, a URL and a path, and two private things never
// become one name, so a redacted recipe still parses and its arms stay apart.
package redact

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"

	"assay/internal/home"
)

// Placeholder begins everything that stands in for a removed text, except a
// home folder, which becomes "~".
const Placeholder = "REDACTED"

// Kind is a sort of private text.
type Kind string

// The kinds.
const (
	Secret Kind = "secrets"
	Home   Kind = "home folders"
	User   Kind = "user names"
	Email  Kind = "e-mail addresses"
	Host   Kind = "host names"
	Serial Kind = "serial numbers"
	Listed Kind = "listed words"
	// QuotingLog is a whole log, dropped because it holds a text that is left out.
	QuotingLog Kind = "logs that quote a left-out text"
)

// Private is what is known to be private before any record is read.
type Private struct {
	Users, Homes, Hosts []string
	// Env holds variables by name; the values of those named as secrets are removed.
	Env   map[string]string
	Words []string
}

// Removal counts the places where one kind of text was removed.
type Removal struct {
	Kind   Kind `json:"kind"`
	Places int  `json:"places"`
}

// Redactor removes private text. It serves one export, on one goroutine.
type Redactor struct {
	withSessions bool

	env     map[string]string
	terms   []term
	known   map[string]bool   // terms, by kind and text
	clean   map[string]bool   // short texts that need no change
	serials map[string]string // each serial number's placeholder
	names   map[string]string // each changed name's replacement
	taken   map[string]bool   // the values of names
	removed map[Kind]int

	cleanBytes int // roughly what clean holds
}

// New returns a Redactor for the given private facts.
func New(private Private) *Redactor {
	r := &Redactor{
		env: private.Env, known: map[string]bool{}, clean: map[string]bool{},
		serials: map[string]string{}, names: map[string]string{}, taken: map[string]bool{}, removed: map[Kind]int{},
	}
	for i, word := range private.Words {
		r.addListed(word, fmt.Sprintf("%s-%d", Placeholder, i+1))
	}
	for _, folder := range private.Homes {
		r.addHome(folder)
	}
	for _, name := range private.Users {
		r.addName(User, name)
	}
	for _, name := range private.Hosts {
		r.addHost(name)
	}
	r.learnSecrets(private.Env)
	return r
}

// ForHome returns a Redactor for this user, this machine, the home's list and any more words.
func ForHome(h home.Dir, more ...string) (*Redactor, error) {
	list, err := ReadList(h)
	if err != nil {
		return nil, err
	}
	private := Private{Env: map[string]string{}, Words: Words(strings.Join(append([]string{list}, more...), "\n"))}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		private.Env[name] = value
	}
	for _, name := range []string{"USER", "LOGNAME", "USERNAME", "SUDO_USER"} {
		private.Users = append(private.Users, private.Env[name])
	}
	private.Homes = []string{private.Env["HOME"], private.Env["USERPROFILE"]}
	private.Hosts = []string{private.Env["HOSTNAME"]}
	if account, err := user.Current(); err == nil {
		private.Users = append(private.Users, account.Username)
		private.Homes = append(private.Homes, account.HomeDir)
	}
	if name, err := os.Hostname(); err == nil {
		private.Hosts = append(private.Hosts, name)
	}
	return New(private), nil
}

// Removed says what has been removed so far.
func (r *Redactor) Removed() []Removal {
	removals := []Removal{}
	for _, kind := range slices.Sorted(maps.Keys(r.removed)) {
		removals = append(removals, Removal{kind, r.removed[kind]})
	}
	return removals
}

// Text returns text without what is private in it.
func (r *Redactor) Text(text string) string {
	if text == "" || r.clean[text] {
		return text
	}
	lower := strings.ToLower(text)
	found := slices.Concat(r.findTerms(text, lower), findSecrets(text, lower), findPatterns(text, lower), r.findSerials(text, lower))
	const shortText = 4 << 10
	if len(found) == 0 && len(text) < shortText {
		if r.cleanBytes += len(text) + 32; r.cleanBytes > 1<<20 { // a soak has no end of texts
			clear(r.clean)
			r.cleanBytes = 0
		}
		r.clean[text] = true
	}
	return r.replace(text, found)
}

// span is a stretch of text and what takes its place.
type span struct {
	start, end int
	kind       Kind
	with       string
}

// untouchable matches IDs, and the placeholders of an earlier export.
var untouchable = regexp.MustCompile(`\b[re]-[0-9a-f]{12}\b|` + Placeholder + `(?:-(?:SECRET|USER|EMAIL|HOST|SERIAL))?(?:-\d+)?`)

func (r *Redactor) replace(text string, found []span) string {
	if len(found) == 0 {
		return text
	}
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	kept := untouchable.FindAllStringIndex(text, -1)
	var out strings.Builder
	done := 0
	for _, s := range found {
		for len(kept) > 0 && kept[0][1] <= s.start {
			kept = kept[1:]
		}
		if len(kept) > 0 && kept[0][0] <= s.start && s.end <= kept[0][1] {
			continue
		}
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(s.with)
			r.removed[s.kind]++
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

// name redacts a text that tells things apart, such as an arm's name.
func (r *Redactor) name(original string) string {
	if known, ok := r.names[original]; ok {
		return known
	}
	redacted := r.Text(original)
	if redacted == original {
		return original
	}
	unique := redacted
	for n := 2; r.taken[unique]; n++ {
		unique = fmt.Sprintf("%s (%d)", redacted, n)
	}
	r.names[original], r.taken[unique] = unique, true
	return unique
}

// argumentBreak cannot be part of a program's argument.
const argumentBreak = "\x00"

// arguments redacts a command line as one text, since a flag and its value are two items.
func (r *Redactor) arguments(args []string) []string {
	if len(args) == 0 {
		return args
	}
	return strings.Split(r.Text(strings.Join(args, argumentBreak)), argumentBreak)
}
