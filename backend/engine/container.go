package engine

import (
	"slices"

	"assay/internal/container"
)

// inContainer reads a prefix that enters a container.
func inContainer(prefix []string) (container.Command, bool) {
	box, ok := container.Parse(prefix)
	return box, ok && (box.Target != "" || box.Way == container.Toolbox)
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
