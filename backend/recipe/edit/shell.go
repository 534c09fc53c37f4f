package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"assay/internal/container"
	"assay/internal/flags"
	"assay/internal/secret"
)

const (
	maxPastedBytes = 64 << 10
	maxPastedWords = 4096
)

// command is a program that a script would start, with what the shell had set up by then.
type command struct {
	words   []string
	env     map[string]string
	dir     string
	sourced [][]string
	login   bool // the shell reads the user's profile
	notes   notes
}

// fromDir resolves a path against the folder that the script changed to.
func (c command) fromDir(path string) string {
	if path == "" || c.dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}

// notes say what became of the parts that a recipe does not hold as they were.
type notes []string

func (n *notes) add(texts ...string) {
	for _, text := range texts {
		if !slices.Contains(*n, text) {
			*n = append(*n, text)
		}
	}
}

// script is what a pasted text would have set up and run. Nothing of it is run.
type script struct {
	now       command // what the next command inherits
	variables variables
	commands  []command
	notes     notes
}

// variables are a shell's, over our own environment less its secrets.
type variables map[string]expand.Variable

func textVariable(text string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: text}
}

func listVariable(items []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, items...)}
}

func (v variables) Get(name string) expand.Variable {
	if own, ok := v[name]; ok || secret.IsName(name) || os.Getenv(name) == "" {
		return own
	}
	return textVariable(os.Getenv(name))
}

func (v variables) Set(name string, value expand.Variable) error {
	v[name] = value
	return nil
}

func (variables) Each(func(string, expand.Variable) bool) {}

var errTooLong = errors.New("it is longer than the limit of 64 KiB")

func newScript(from command) *script {
	s := &script{now: from, variables: variables{"@": listVariable(from.words), "*": listVariable(from.words)}}
	s.now.env = map[string]string{}
	s.changeDir("")
	for name, value := range from.env {
		s.now.env[name], s.variables[name] = value, textVariable(value)
	}
	return s
}

// readScript reads the text of a shell that starts as from says, with from's words as its arguments.
func readScript(text string, from command) (*script, error) {
	if len(text) > maxPastedBytes {
		return nil, errTooLong
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(asShell(text)), "")
	if err != nil {
		return nil, err
	}
	s := newScript(from)
	syntax.Walk(file, func(node syntax.Node) bool {
		if err != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.DeclClause:
			err = s.assign(node.Args, node.Variant.Value == "export")
		case *syntax.CallExpr:
			err = s.call(node)
		case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause:
			s.notes.add("The script has a condition or a loop. Each of its branches was read once, as if taken.")
			return true
		default:
			return true
		}
		return false
	})
	return s, err
}

func (s *script) changeDir(dir string) {
	s.now.dir = cmp.Or(s.now.fromDir(dir), s.now.dir)
	s.variables["PWD"] = textVariable(cmp.Or(s.now.dir, "."))
}

// config refuses a word whose value only running something would give.
func (s *script) config() *expand.Config {
	runs := func(node syntax.Node) error {
		return fmt.Errorf("line %d runs another command for a value; put the value in its place", node.Pos().Line())
	}
	return &expand.Config{
		Env:       s.variables,
		ProcSubst: func(node *syntax.ProcSubst) (string, error) { return "", runs(node) },
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			var written strings.Builder
			if len(node.Stmts) != 1 || syntax.NewPrinter().Print(&written, node.Stmts[0]) != nil || written.String() != "pwd" {
				return runs(node)
			}
			_, err := io.WriteString(w, s.variables["PWD"].Str)
			return err
		},
	}
}

// check refuses a replacement, which can grow without bound, and notes unset variables.
func (s *script) check(word *syntax.Word) (err error) {
	syntax.Walk(word, func(node syntax.Node) bool {
		if use, ok := node.(*syntax.ParamExp); ok {
			if use.Param == nil || use.Repl != nil {
				err = fmt.Errorf("line %d computes a value; put the value in its place", use.Pos().Line())
			} else if name := use.Param.Value; use.Exp == nil && !s.variables.Get(name).IsSet() && !secret.IsName(name) {
				s.notes.add("$" + name + " had no value here, and was left empty.")
			}
		}
		return err == nil
	})
	return err
}

// interpolate fills in the variables of one word of a unit or a compose file, where $$ is a dollar sign.
func (s *script) interpolate(text string) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	text = strings.NewReplacer(`\`, `\\`, "$$", `\$`, "$(", `\$(`, "`", "\\`").Replace(text)
	word, err := syntax.NewParser().Document(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	if err := s.check(word); err != nil {
		return "", err
	}
	return expand.Document(s.config(), word)
}

func (s *script) fields(words ...*syntax.Word) (fields []string, _ error) {
	for _, word := range words {
		if err := s.check(word); err != nil {
			return nil, err
		}
	}
	for field, err := range expand.FieldsSeq(s.config(), words...) {
		if err != nil {
			return nil, err
		}
		if fields = append(fields, field); len(fields) > maxPastedWords {
			return nil, errors.New("it has too many words")
		}
	}
	return fields, nil
}

func (s *script) valueOf(assignment *syntax.Assign) (value expand.Variable, err error) {
	var before expand.Variable
	if assignment.Append || assignment.Naked {
		before = s.variables.Get(assignment.Name.Value)
	}
	switch {
	case assignment.Array != nil:
		var elements []*syntax.Word
		for _, element := range assignment.Array.Elems {
			if element.Value != nil {
				elements = append(elements, element.Value)
			}
		}
		items, err := s.fields(elements...)
		return listVariable(slices.Concat(before.List, items)), err
	case assignment.Value != nil:
		if err := s.check(assignment.Value); err != nil {
			return value, err
		}
		text, err := expand.Literal(s.config(), assignment.Value)
		return textVariable(before.Str + text), err
	}
	return textVariable(before.Str), nil
}

func (s *script) assign(assignments []*syntax.Assign, exported bool) error {
	for _, assignment := range assignments {
		if assignment.Name == nil {
			continue
		}
		name := assignment.Name.Value
		value, err := s.valueOf(assignment)
		if err != nil || len(value.Str)+len(strings.Join(value.List, " ")) > maxPastedBytes/16 {
			return errors.Join(err, fmt.Errorf("the value of %s cannot be used", name))
		}
		s.variables[name] = value
		if _, already := s.now.env[name]; exported || already {
			s.now.env[name] = value.Str
		}
	}
	return nil
}

func (s *script) call(call *syntax.CallExpr) error {
	words, err := s.fields(call.Args...)
	switch {
	case err != nil:
		return err
	case len(words) == 0:
		return s.assign(call.Assigns, false)
	case (words[0] == "cd" || words[0] == "pushd") && len(words) == 2:
		s.changeDir(words[1])
	case words[0] == "unset":
		for _, name := range words[1:] {
			s.variables[name] = expand.Variable{}
			delete(s.now.env, name)
		}
	case (words[0] == "source" || words[0] == ".") && len(words) > 1:
		s.now.sourced = append(slices.Clip(s.now.sourced), append([]string{"source", s.now.fromDir(words[1])}, words[2:]...))
	case s.continues(words):
		last := &s.commands[len(s.commands)-1]
		last.words = append(last.words, words...)
	default:
		// What is set before a command is for that command alone.
		own := script{now: s.now, variables: maps.Clone(s.variables)}
		own.now.words, own.now.env = words, maps.Clone(s.now.env)
		err = own.assign(call.Assigns, true)
		s.commands = append(s.commands, own.now)
		s.notes.add(own.notes...)
	}
	return err
}

// continues reports whether a line belongs to the command above it, which lacks a backslash.
func (s *script) continues(words []string) bool {
	if len(s.commands) == 0 {
		return false
	}
	above, ok := container.Parse(s.commands[len(s.commands)-1].words)
	return flags.IsName(words[0]) || ok && above.Way != container.Toolbox && above.Target == ""
}
