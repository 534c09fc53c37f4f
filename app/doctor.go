package app

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
)

func doctorCommand(c *cli) *cobra.Command {
	var spec record.EngineSpec
	command := &cobra.Command{
		Use:   "doctor [--command PROGRAM] [-- ENGINE ARGUMENTS]",
		Short: "Check that an engine starts, counts, stays cold and lands on its device",
		Long: `Check that an engine starts, counts, stays cold and lands on its device, and say what
Assay cannot see of it. Nothing goes into history. Without --model it takes the starter
model, which is fetched if it is missing. Exits 1 if a check failed.`,
		Example: `  assay doctor --command ~/llama.cpp/build/bin/llama-server
  assay doctor --kind openai --url http://127.0.0.1:8080 --model qwen3-8b`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return &fault.Input{Problem: "doctor takes no argument " + args[0], Fix: "name the engine with --command, and put its own arguments after --"}
			}
			spec.Args = args
			return service.WithoutHistory(c.home, func(s *service.Service) error {
				stop := func() {}
				if spec.Model == "" && !s.Setup().HasModel() { // only the download takes long
					stop = c.showProgress(command.Context(), s)
				}
				c.notef("Checking the engine…")
				checkup, err := s.Examine(command.Context(), spec)
				if stop(); err != nil {
					return err
				}
				if c.json {
					err = c.printJSON(checkup)
				} else {
					c.printCheckup(checkup)
				}
				return cmp.Or(err, failUnless(checkup.Healthy()))
			})
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&spec.Command, "command", nil, "the `PROGRAM` to launch; give it again for each further word of a wrapper")
	flags.StringVar(&spec.Build, "engine", "", "the `BUILD` to launch: a kept name or a release")
	flags.StringVar((*string)(&spec.Kind), "kind", "", "the engine's `KIND`, as in a recipe")
	flags.StringVar(&spec.URL, "url", "", "attach to the server at `URL`")
	flags.StringVarP(&spec.Model, "model", "m", "", "a `MODEL` file, or a name that the server knows")
	flags.StringSliceVar(&spec.Devices, "device", nil, "the `ID` of the device that it should use, as probe lists it")
	return command
}

func (c *cli) printCheckup(checkup measuring.Checkup) {
	engine := checkup.Engine
	c.say("%s", strings.Join(lo.Compact([]string{string(engine.Kind), engine.Version, engine.Backend, checkup.Model}), " · "))
	for _, check := range checkup.Checks {
		reason, log, _ := strings.Cut(check.Reason, "\n")
		if c.paragraph(fmt.Sprintf("  %-10s  %-9s  ", check.Name, check.Result), reason); log != "" {
			c.lines("    ", log)
		}
	}
	if len(checkup.Unseen) > 0 {
		c.printf("\nWhat Assay cannot see here:")
	}
	for _, text := range checkup.Unseen {
		c.paragraph("  - ", text)
	}
}
