package engine

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/internal/container"
)

// inContainer reads a prefix that enters a container.
func inContainer(prefix []string) (container.Command, bool) {
	box, ok := container.Parse(prefix)
	return box, ok && (box.Target != "" || box.Way == container.Toolbox)
}

// publish lets Assay reach an engine in a new container with a network of its own.
func (c *commandLine) publish(fixedPort bool) {
	box, ok := inContainer(c.prefix)
	if !ok || !box.HasOwnNetwork() {
		return
	}
	published := slices.ContainsFunc(box.Options, func(option container.Option) bool {
		return option.Is("-p", "--publish") && (fixedPort || strings.Contains(option.Value, adapter.PortMark))
	})
	if !published {
		ports := adapter.Loopback + ":" + adapter.PortMark + ":" + adapter.PortMark
		box.Options = slices.Concat([]container.Option{{Name: "-p", Value: ports}}, box.Options)
		c.prefix = box.Words()
	}
	// Inside, what comes through a published port is not from loopback.
	const everywhere = "0.0.0.0"
	c.location = lo.ReplaceAll(c.location, adapter.Loopback, everywhere)
	for name, value := range c.env {
		c.env[name] = strings.Replace(value, adapter.Loopback+":", everywhere+":", 1)
	}
}

// supplied is the prefix, with the variables and models that an engine in a container would not see otherwise.
func (c commandLine) supplied() []string {
	if box, ok := inContainer(c.prefix); ok {
		return box.WithEnv(c.env).WithModels(c.models...).Words()
	}
	return c.prefix
}

// marked returns the line as one launch runs it, and the command that ends what it leaves in a container.
func (c commandLine) marked(port int) (_ commandLine, cleanup []string) {
	box, ok := inContainer(c.prefix)
	if !ok {
		return c, nil
	}
	if port == 0 { // the program is only asked a question
		box = box.Without("-p", "--publish")
	}
	box, cleanup = box.Marked()
	c.prefix = slices.Clip(box.Words())
	return c, cleanup
}
