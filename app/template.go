package app

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/internal/fault"
)

func templateCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "template [NAME]",
		Short:   "List the recipes to start from, or print one",
		Example: "  assay template two-builds > builds.toml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				if len(args) == 0 {
					return c.listTemplates(s)
				}
				editing, err := s.NewRecipe(args[0])
				for _, problem := range fault.Inputs(err) {
					problem.Fix = "'assay template' lists them"
				}
				switch {
				case err != nil:
				case c.json:
					err = c.printJSON(map[string]string{"name": args[0], "recipe": editing.Source})
				default:
					_, err = io.WriteString(c.stdout, editing.Source)
				}
				return err
			})
		},
	}
}

func (c *cli) listTemplates(s *service.Service) error {
	type listed struct {
		Name  string `json:"name"`
		Title string `json:"title"`
		Needs string `json:"needs,omitempty"`
	}
	var all []listed
	gallery := s.Recipes()
	for _, template := range slices.Concat(gallery.Fitting, gallery.Others) {
		all = append(all, listed{template.ID, template.Name, template.Needs.Label})
	}
	if c.json {
		return c.printJSON(map[string][]listed{"templates": all})
	}
	table := c.table("NAME", "MEASURES", "NEEDS")
	for _, template := range all {
		table.row(template.Name, template.Title, template.Needs)
	}
	table.flush()
	return nil
}
