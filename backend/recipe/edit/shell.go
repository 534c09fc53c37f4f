package edit

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"assay/internal/secret"
)

const (
	maxPastedBytes = 64 << 10
	maxPastedWords = 4096
)

// script is what a pasted text would have set up and run. Nothing of it is run.
type script struct {
	variables map[string]string
	env       map[string]string // those that the program would see
	dir       string
	sourced   [][]string
	commands  [][]string
	notes     []string
}

var (
	promptSign = regexp.MustCompile(`(?m)^\s*\$ `)
	// Pasting leaves blanks after a backslash, and Windows continues a line with ^ or a backtick.
	continuation = regexp.MustCompile("(\\\\| \\^| `)[ \t]*\n")
	typography   = strings.NewReplacer("\r\n", "\n", "\u00a0", " ", "“", `"`, "”", `"`, "‘", "'", "’", "'", " –", " --", " —", " --")
)

func readScript(text string) (*script, error) {
	if len(text) > maxPastedBytes {
		return nil, errors.New("it is longer than the limit of 64 KiB")
	}
	text = promptSign.ReplaceAllString(continuation.ReplaceAllString(typography.Replace(text), " "), "")
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	s := &script{variables: map[string]string{}, env: map[string]string{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		if err != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.DeclClause:
			err = s.assign(node.Args, node.Variant.Value == "export")
		case *syntax.CallExpr:
			err = s.call(node)
		default:
			return true
		}
		return false
	})
	return s, err
}

func (s *script) config() *expand.Config {
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if value, ok := s.variables[name]; ok || secret.IsName(name) {
			return value
		}
		return os.Getenv(name)
	})}
}

// check refuses a word whose value only running something would give, and notes unset variables.
func (s *script) check(word *syntax.Word) (err error) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			err = fmt.Errorf("line %d runs another command for a value; put the value in its place", node.Pos().Line())
		case *syntax.ParamExp:
			if node.Param == nil || node.Repl != nil {
				err = fmt.Errorf("line %d computes a value; put the value in its place", node.Pos().Line())
			} else if name := node.Param.Value; node.Exp == nil && !s.config().Env.Get(name).IsSet() {
				s.note("$" + name + " had no value here, and was left empty.")
			}
		}
		return err == nil
	})
	return err
}

func (s *script) note(text string) {
	if !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

func (s *script) assign(assignments []*syntax.Assign, exported bool) error {
	for _, assignment := range assignments {
		if assignment.Name == nil {
			continue
		}
		name := assignment.Name.Value
		if assignment.Value != nil {
			if err := s.check(assignment.Value); err != nil {
				return err
			}
			value, err := expand.Literal(s.config(), assignment.Value)
			if err != nil || len(value) > maxPastedBytes/16 {
				return errors.Join(err, fmt.Errorf("the value of %s cannot be used", name))
			}
			s.variables[name] = value
		}
		if _, already := s.env[name]; exported || already {
			s.env[name] = s.variables[name]
		}
	}
	return nil
}

func (s *script) call(call *syntax.CallExpr) error {
	for _, word := range call.Args {
		if err := s.check(word); err != nil {
			return err
		}
	}
	var command []string
	for field, err := range expand.FieldsSeq(s.config(), call.Args...) {
		if err != nil {
			return err
		}
		if command = append(command, field); len(command) > maxPastedWords {
			return errors.New("it has too many words")
		}
	}
	switch {
	case len(command) == 0:
		return s.assign(call.Assigns, false)
	case command[0] == "cd" && len(command) == 2:
		s.dir = s.fromDir(command[1])
	case (command[0] == "source" || command[0] == ".") && len(command) > 1:
		s.sourced = append(s.sourced, append([]string{"source", s.fromDir(command[1])}, command[2:]...))
	default:
		s.commands = append(s.commands, command)
		return s.assign(call.Assigns, true)
	}
	return nil
}
