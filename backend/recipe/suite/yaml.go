package suite

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlProblem = regexp.MustCompile(`line (\d+): (.*)`)

// readYAML reads documents that are each a prompt, a list of prompts, or a whole suite.
func (c *collector) readYAML(text string) {
	if len(text) > maxValueBytes {
		c.fail(c.line(0), "a suite in YAML is limited to 8 MiB", "save it as JSON Lines")
		return
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); !c.full(); {
		var document yaml.Node
		var value any
		err := decoder.Decode(&document)
		if err == nil {
			keepSpelling(&document)
			err = document.Decode(&value)
		}
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			line, problem := 0, strings.TrimPrefix(err.Error(), "yaml: ")
			if match := yamlProblem.FindStringSubmatch(problem); match != nil {
				line, _ = strconv.Atoi(match[1]) // too many digits leave it unknown
				problem = match[2]
			}
			c.fail(c.line(line), "this is not valid YAML: "+problem, "indent with spaces, and put a text that holds a colon in quotes")
			return
		case value != nil:
			c.addDocument(document.Content[0], value)
		}
	}
}

func (c *collector) addDocument(node *yaml.Node, value any) {
	placeOf := func(key string, index int) place {
		list := node
		for i := 0; key != "" && i+1 < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				list = node.Content[i+1]
			}
		}
		if list.Kind == yaml.SequenceNode && index < len(list.Content) {
			return c.line(list.Content[index].Line)
		}
		return c.line(list.Line)
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			c.addItem(placeOf("", i), item, nil)
		}
	case map[string]any:
		if listKey(value) != "" {
			if name := textOf(value, "name"); name != "" {
				c.suite.Name = name
			}
			c.suite.Version = textOf(value, "version")
		}
		c.addObject(value, placeOf)
	default:
		c.fail(c.line(node.Line), "this is one text, not a list of prompts", `start each prompt with "- prompt: "`)
	}
}

// keepSpelling makes a text of each key, and of each value that YAML would respell: 007, 1.10, a date.
func keepSpelling(node *yaml.Node) {
	for i, child := range node.Content {
		keepSpelling(child)
		if child.Kind != yaml.ScalarNode || child.Tag == "!!merge" {
			continue
		}
		var value any
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		respelled := child.Decode(&value) == nil && value != nil && fmt.Sprint(value) != child.Value
		// A schema's bound, such as "minimum: 0.0", must stay a number.
		isBound := node.Kind == yaml.MappingNode && !isKey && child.Tag != "!!timestamp" &&
			fieldOf(node.Content[i-1].Value).field == "" && node.Content[i-1].Value != "content"
		if isKey || respelled && !isBound {
			child.Tag = "!!str"
		}
	}
}
