package app

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/frontend"
)

func serveCommand(c *cli) *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the app to a browser, and print its address",
		Long: `Serve the app to a browser, and print its address.

The address holds a secret token: whoever has it can run programs as you. Assay
listens on loopback only. Reach a machine without a screen through SSH.`,
		Example: "  ssh -L 8420:127.0.0.1:8420 -t HOST assay serve --listen 127.0.0.1:8420",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return c.serve(command.Context(), listen) },
	}
	command.Flags().StringVar(&listen, "listen", "", "loopback `address` and port (default: a free port of 127.0.0.1)")
	return command
}

// serve returns when a signal has ended ctx and the engines are gone.
func (c *cli) serve(ctx context.Context, listen string) error {
	return c.withServer(frontend.Config{Listen: listen}, func(url string, s *service.Service) error {
		c.notef("Open this address in a browser, and keep it to yourself. Ctrl-C stops Assay.")
		if !c.json {
			c.printf("%s", url)
		} else if err := c.printJSON(map[string]string{"url": url}); err != nil {
			return err
		}
		<-ctx.Done()
		if s.Busy() {
			c.notef("Cancelling the experiment; what was measured is kept.")
		}
		return nil
	})
}

// withServer serves the home's pages for the time of use.
func (c *cli) withServer(config frontend.Config, use func(url string, s *service.Service) error) error {
	return c.withService(func(s *service.Service) error {
		config.Service = s
		server, err := frontend.Start(config)
		if err != nil {
			return err
		}
		return errors.Join(use(server.URL(), s), server.Close())
	})
}
