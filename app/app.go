// Package app wires the command line and the window to the backend.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/home"
)

const (
	exitFailed     = 1
	exitBadInput   = 2
	exitBrokenPipe = 141 // as a shell reports a program whose reader has left
)

// errReported makes a command exit 1 after it has printed its own account of a failure.
var errReported = errors.New("failure already reported")

// cli is what the commands of one invocation share.
type cli struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	home           home.Dir
	json, verbose  bool

	homeFlag    string
	parsed      bool // the arguments were accepted, so a later error is not one of usage
	printedJSON bool
	letGo       func() // of the terminal; nil unless this process was detached
}

// Main runs Assay with the process's arguments, and exits.
func Main() {
	os.Exit(execute(untilSignal(), os.Stdin, os.Stdout, os.Stderr, os.Args[1:]))
}

func execute(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer, args []string) int {
	c := &cli{stdin: stdin, stdout: stdout, stderr: stderr}
	c.adoptTerminal()
	root := rootCommand(c)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&c.homeFlag, "home", "", "folder for history, models and engines (default: $ASSAY_HOME, else the XDG data folder)")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON document; progress goes to standard error")
	root.PersistentFlags().BoolVar(&c.verbose, "verbose", false, "print every table and limit, not only the answer")
	root.PersistentPreRunE = c.prepare
	for _, command := range commands {
		root.AddCommand(command(c))
	}
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	return c.exitStatus(command, err)
}

func (c *cli) prepare(command *cobra.Command, _ []string) (err error) {
	// Cobra checks these only after this hook, too late to count as usage.
	if err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups()); err != nil {
		return err
	}
	c.parsed = true
	if slices.Contains([]string{"show", "export", "report", "verify"}, command.Name()) {
		debug.SetGCPercent(25) // these hold a whole run's figures, and measure nothing
	}
	c.home, err = home.Find(c.homeFlag)
	return err
}

// withService opens the home for the time of use. Its engines are gone on return.
func (c *cli) withService(use func(*service.Service) error) error {
	s, err := service.Open(c.home)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// failUnless makes a command that has printed its account exit 1.
func failUnless(ok bool) error {
	if ok {
		return nil
	}
	return errReported
}

func (c *cli) exitStatus(command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) {
		return exitFailed
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(failed, syscall.EPIPE) {
		return exitBrokenPipe
	}
	c.notef("assay: %v", err)
	problems := fault.Inputs(err)
	if c.json && !c.printedJSON {
		_ = c.printJSON(struct {
			Error    string         `json:"error"`
			Problems []*fault.Input `json:"problems,omitempty"`
		}{err.Error(), problems})
	}
	switch {
	case !c.parsed:
		c.notef("See '%s --help'.", command.CommandPath())
		return exitBadInput
	case len(problems) > 0:
		return exitBadInput
	default:
		return exitFailed
	}
}

func (c *cli) printJSON(document any) error {
	c.printedJSON = true
	return format.JSON(c.stdout, document, "  ")
}

// printf writes a line of a command's result.
func (c *cli) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.stdout, format+"\n", args...) }

// notef writes a line of progress or warning.
func (c *cli) notef(format string, args ...any) { _, _ = fmt.Fprintf(c.stderr, format+"\n", args...) }
