package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"assay/internal/suggest"
	"assay/internal/tomldoc"
	"assay/internal/userfile"
)

// maxValueBytes bounds what is decoded into one tree, which takes many times its text in memory.
const maxValueBytes = 8 << 20

// readJSON reads objects one after another: a line each, indented, or in an array.
func (c *collector) readJSON(text string) {
	const example = `write one object a line, such as {"prompt": "..."}`
	if texts := []string{}; len(text) <= maxValueBytes && json.Unmarshal([]byte(text), &texts) == nil {
		for _, prompt := range texts {
			c.addItem(c.line(0), prompt, nil)
		}
		return
	}
	line := 1
	advance := func(n int) {
		line += strings.Count(text[:n], "\n")
		text = text[n:]
	}
	skipLine := func() {
		first, _, _ := strings.Cut(text, "\n")
		advance(len(first))
	}
	for !c.full() {
		advance(len(text) - len(strings.TrimLeft(text, " \t\n\u00a0,[]")))
		if text == "" {
			return
		}
		if strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//") {
			skipLine()
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(text[:min(len(text), maxValueBytes)]))
		decoder.UseNumber()
		var object map[string]any
		switch err := decoder.Decode(&object); {
		case text[0] != '{':
			c.fail(c.line(line), "this line is not a JSON object", example+", and start a comment with #")
			skipLine()
		case errors.Is(err, io.ErrUnexpectedEOF) && len(text) > maxValueBytes:
			c.fail(c.line(line), "this JSON object is larger than the limit of 8 MiB", example)
			return
		case errors.Is(err, io.ErrUnexpectedEOF) && c.logged.places != nil:
			c.remarks.leftOut = append(c.remarks.leftOut, "the last request, whose line was cut short")
			return
		case errors.Is(err, io.ErrUnexpectedEOF):
			c.fail(c.line(line), "the file ends inside this JSON object", "close it, or check that the file was copied whole")
			return
		case err != nil:
			c.fail(c.line(line), "this is not valid JSON: "+err.Error(), example+`, with straight double quotes and \n for a line break`)
			skipLine()
		default:
			c.addObject(object, func(string, int) place { return c.line(line) })
			advance(int(decoder.InputOffset()))
		}
	}
}

// addObject adds a prompt, or those of a whole suite such as {"prompts": [...]}.
// placeOf finds an item of the list under a key, or with no key the object itself.
func (c *collector) addObject(object map[string]any, placeOf func(key string, index int) place) {
	if c.takeLogged(placeOf("", 0), object) {
		return
	}
	key := listKey(object)
	if key == "" {
		c.add(placeOf("", 0), object)
		return
	}
	c.suite.Synthetic = c.suite.Synthetic || object[keySynthetic] == true
	common := commonFields(object)
	for i, item := range object[key].([]any) {
		if key == keyScenarios {
			item = scenario(item)
		}
		c.addItem(placeOf(key, i), item, common)
	}
}

// addItem adds an object or a bare text, with those of its suite's common fields that it lacks.
func (c *collector) addItem(at place, item any, common map[string]any) {
	if c.full() {
		return
	}
	object, ok := item.(map[string]any)
	if !ok {
		object = map[string]any{keyPrompt: item}
	}
	for key, value := range common {
		if !hasField(object, fieldOf(key).field) {
			object[key] = value
		}
	}
	c.add(at, object)
}

func (c *collector) readTOML(text string) {
	if len(text) > maxValueBytes {
		c.fail(c.line(0), "a suite in TOML is limited to 8 MiB", "save it as JSON Lines")
		return
	}
	root, err := tomldoc.Parse(text)
	if err != nil {
		c.report(c.line(0), err)
		return
	}
	for _, entry := range root.Entries() {
		switch suggest.Fold(entry.Key) {
		case "name":
			c.suite.Name = entry.String()
		case "version":
			c.suite.Version = entry.String()
		case "description":
		case keySynthetic:
			c.suite.Synthetic = c.suite.Synthetic || entry.String() != "false"
		case "prompts", keyPrompt:
			for _, item := range entry.Items() {
				c.addItem(c.line(item.Line), item.Value(), nil)
			}
		default:
			if !c.full() {
				c.fail(c.line(entry.Line), fmt.Sprintf("unknown key %q", entry.Key),
					"a suite has name, version, description, synthetic, and a [[prompts]] table for each prompt")
			}
		}
	}
}

func (c *collector) readCSV(text string) {
	rows, err := rowsFromHeader(text, namesPrompt)
	if rows == nil && err == nil {
		rows, err = rowsFromHeader(text, namesForeignPrompt)
	}
	if err != nil {
		c.report(c.line(0), err)
		return
	}
	if rows == nil {
		c.fail(c.line(1), `no header row names a "prompt" column`, "add a first row such as: id,workload,held_out,prompt")
		return
	}
	header := rows[0]
	for i, name := range header.Cells {
		if fieldOf(name).field != "" && slices.Contains(header.Cells[:i], name) {
			c.fail(c.line(header.Line), fmt.Sprintf("two columns are named %q", name), "keep one of the two")
			return
		}
	}
	for _, row := range rows[1:] {
		if !c.full() && !slices.Equal(row.Cells, header.Cells) {
			c.addRow(header, row)
		}
	}
}

func (c *collector) addRow(header, row userfile.Row) {
	filled := func(cell string) bool { return cell != "" }
	if len(header.Cells) > 1 && strings.HasPrefix(row.Cells[0], "#") && !slices.ContainsFunc(row.Cells[1:], filled) {
		return
	}
	raw := map[string]any{}
	for i, cell := range row.Cells {
		switch {
		case i < len(header.Cells) && (header.Cells[i] != "" || i == 0):
			raw[header.Cells[i]] = cell
		case cell != "":
			c.fail(c.line(row.Line), fmt.Sprintf("cell %d has no column in the header on line %d", i+1, header.Line),
				"put text that holds the delimiter in double quotes, or name the column")
			return
		}
	}
	c.add(c.line(row.Line), raw)
}

// rowsFromHeader returns the header and what follows, or nil. Prose is full of
// commas, so the delimiter is the one under which the header names most fields.
func rowsFromHeader(text string, isPrompt func(column string) bool) (rows []userfile.Row, err error) {
	const headerWithin = 50 // lines
	bestScore, delimiter, start, skipped := 0, rune(0), 0, 0
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		candidate, score := userfile.Separator(line, func(separator rune) int { return headerScore(line, separator, isPrompt) })
		if score > bestScore {
			bestScore, delimiter, start, skipped = score, candidate, offset, number
		}
		if offset, number = offset+len(line), number+1; number == headerWithin || bestScore >= 2*pointsAField {
			break
		}
	}
	if bestScore == 0 {
		return nil, nil
	}
	text = strings.Repeat("\n", skipped) + text[start:]
	rows, err = userfile.Rows(text, delimiter)
	if err == nil && len(rows[0].Cells) == 1 {
		return userfile.Rows(text, userfile.NoSeparator)
	}
	return rows, err
}

const pointsAField = 2

func namesPrompt(column string) bool {
	field := cmp.Or(fieldOf(column).field, slipFor(column))
	return field == keyPrompt || field == keyMessages
}

// headerScore prefers a column named "prompt" to a title that reads "Prompts".
func headerScore(line string, delimiter rune, isPrompt func(column string) bool) int {
	const longestHeader = 1 << 16
	if len(line) > longestHeader {
		return 0
	}
	score, hasPrompt := 0, false
	for _, cell := range userfile.Cells(line, delimiter) {
		if fieldOf(cell).field != "" || slipFor(cell) != "" || isPrompt(cell) {
			score += pointsAField
		}
		if fieldOf(cell) == (spelling{keyPrompt, 0}) {
			score++
		}
		hasPrompt = hasPrompt || isPrompt(cell)
	}
	if !hasPrompt {
		return 0
	}
	return score
}
