package app

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/format"
)

func probeCommand(c *cli) *cobra.Command {
	var root, capture string
	command := &cobra.Command{
		Use:   "probe",
		Short: "List the devices, read their sensors once, and say what will spoil a measurement",
		Example: `  assay probe
  assay probe --capture machine.tar.gz
  assay probe --root machine.tar.gz --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := errors.Join(requirePath(command, "root"), requirePath(command, "capture")); err != nil {
				return err
			}
			return c.probe(root, capture)
		},
	}
	command.Flags().StringVar(&root, "root", "", "read the capture at `PATH` (a folder, a .tar.gz or nvidia-smi's output) and nothing of this machine")
	command.Flags().StringVar(&capture, "capture", "", "also write a capture without serial numbers to `PATH` (a .tar.gz or a new folder)")
	return command
}

// requirePath keeps an unset shell variable from passing for the live machine.
func requirePath(command *cobra.Command, name string) error {
	if flag := command.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
		return &fault.Input{Problem: "--" + name + " is empty", Fix: "give it a path, or leave it out"}
	}
	return nil
}

func (c *cli) probe(root, capture string) error {
	machine, done, err := probeMachine(root)
	if err != nil {
		return err
	}
	defer done()
	if capture != "" {
		if err := machine.SaveCapture(capture); err != nil {
			return err
		}
		c.notef("Wrote %s. It holds no serial number, host name or process.", capture)
	}
	if c.json {
		return c.printJSON(machine)
	}
	c.printMachine(machine)
	return nil
}

func probeMachine(root string) (*hardware.Machine, func(), error) {
	if root == "" {
		return hardware.Probe(""), func() {}, nil
	}
	return hardware.ProbeCapture(root)
}

func (c *cli) printMachine(machine *hardware.Machine) {
	if host := lo.Compact([]string{machine.Host.OS, machine.Host.Kernel, machine.Host.Arch}); len(host) > 0 {
		c.printf("%s\n", strings.Join(host, ", "))
	}
	for _, sheet := range machine.Sheets() {
		c.printf("%s  %s  (%s)", sheet.Device.ID, sheet.Device.Name, strings.ToUpper(string(sheet.Device.Kind)))
		for _, fact := range slices.Concat(sheet.Facts, sheet.Readings) {
			value := cmp.Or(fact.Value, format.Unknown)
			if fact.Note != "" {
				value += " (" + fact.Note + ")"
			}
			c.printf("  %-14s %s", fact.Label, value)
		}
		c.printf("")
	}
	switch {
	case len(machine.Devices) == 0:
		c.printf("The capture shows no device.")
	case len(machine.Advice) == 0:
		c.printf("Found nothing that will spoil a measurement.")
	}
	for _, advice := range machine.Advice {
		c.printf("! %s: %s\n  fix: %s", cmp.Or(advice.Device, advice.Code), advice.Problem, advice.Fix)
	}
}
