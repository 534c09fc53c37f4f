package edit

import (
	"errors"
	"maps"
	"regexp"
	"strings"

	"assay/internal/home"
	"assay/internal/userfile"
)

var (
	unitFile    = regexp.MustCompile(`(?m)^\s*(ExecStart\s*=|\[(Unit|Service|Container)\]\s*$)`)
	unitComment = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n?`)
	unitSetting = regexp.MustCompile(`(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*)$`)
	lineJoin    = regexp.MustCompile(`\\[ \t]*\n`)
	// wholeVariable is split into words. One in braces, or within a word, is not.
	wholeVariable = regexp.MustCompile(`^\$\w+$`)
)

// readUnit reads the command of a systemd unit, which no shell would see: see systemd.service(5).
func readUnit(text string) (*script, error) {
	text = lineJoin.ReplaceAllString(unitComment.ReplaceAllString(userfile.LineFeeds(text), ""), " ")
	text = strings.NewReplacer("%%", "%", "%h", home.Expand("~")).Replace(text)
	s := newScript(command{})
	var starts []string
	for _, setting := range unitSetting.FindAllStringSubmatch(text, -1) {
		switch key, value := setting[1], strings.TrimSpace(setting[2]); key {
		case "Environment":
			for _, assignment := range words(value) {
				name, value, _ := strings.Cut(assignment, "=")
				s.now.env[name], s.variables[name] = value, textVariable(value)
			}
		case "WorkingDirectory":
			s.changeDir(home.Expand(strings.TrimPrefix(value, "-")))
		case "ExecStart":
			starts = append(starts, strings.TrimLeft(value, "-+!:"))
		case "EnvironmentFile", "ExecStartPre", "CPUAffinity", "NUMAPolicy", "Nice", "LimitMEMLOCK", "User":
			s.notes.add("The unit's " + key + " was left out.")
		}
	}
	if starts == nil {
		return nil, errors.New("it is a systemd unit without an ExecStart line")
	}
	for _, start := range starts {
		c := command{env: maps.Clone(s.now.env), dir: s.now.dir}
		for _, word := range words(start) {
			value, err := s.interpolate(word)
			if err != nil {
				return nil, err
			}
			if wholeVariable.MatchString(word) {
				c.words = append(c.words, words(value)...)
			} else {
				c.words = append(c.words, value)
			}
		}
		s.commands = append(s.commands, c)
	}
	return s, nil
}
