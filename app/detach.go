package app

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"assay/internal/home"
)

// exitStatus ends the program with the status of a process that has given its own account.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// detachable gives --detach to a command that calls queued once its work is in the queue.
func (c *cli) detachable(command *cobra.Command) *cobra.Command {
	detach := command.Flags().Bool("detach", false, "return once the work is queued; it goes on without this terminal")
	work := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if *detach && c.letGo == nil {
			return c.detach(command.Context())
		}
		return work(command, args)
	}
	return command
}

// queued is where a detached command returns to the user, and carries on in the log.
func (c *cli) queued(ids ...string) {
	if c.letGo == nil || len(ids) == 0 {
		return
	}
	if c.json {
		_ = c.printJSON(map[string]any{"queued": ids, "pid": os.Getpid(), "log": c.home.QueueLog()})
	} else {
		c.printf("%s", strings.Join(ids, "\n"))
	}
	c.notef("Working in the background. 'assay queue' shows how far it is, and 'assay show ID' the results. The log is %s.",
		home.Abbreviate(c.home.QueueLog()))
	c.letGo()
	c.letGo, c.json = nil, false
	c.notef("\n== %s", strings.Join(ids, " "))
}

// openQueueLog appends, since several detached commands share the log. A long one is set aside first.
func (c *cli) openQueueLog() (*os.File, error) {
	const longest = 8 << 20
	if err := c.home.Create(); err != nil {
		return nil, err
	}
	path := c.home.QueueLog()
	if info, err := os.Stat(path); err == nil && info.Size() > longest {
		_ = os.Rename(path, path+".old")
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
