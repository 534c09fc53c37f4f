package bench

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The two values of a setting that --vary turns off and on.
const (
	unset      = ""
	switchedOn = "\x00" // no argument can hold it
)

// maxValues bounds one list.
const maxValues = 64

var (
	numberRange  = regexp.MustCompile(`^(-?\d{1,9})(?:-(\d{1,9})(?:([+*])(\d{1,9}))?)?$`)
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
)

func isVariable(name string) bool { return variableName.MatchString(name) }

// numbers reads a comma list of numbers and ranges: first-last, first-last+step or first-last*factor.
func numbers(list string) ([]int, error) {
	var values []int
	for item := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		match := numberRange.FindStringSubmatch(item)
		if match == nil {
			return nil, fmt.Errorf("%q is not a whole number or a range", item)
		}
		// The pattern lets nothing through that is not a number.
		value, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
		step, _ := strconv.Atoi(cmp.Or(match[4], "1"))
		if last < value {
			return nil, fmt.Errorf("the range %s runs backwards", item)
		}
		for value <= last {
			if values = append(values, value); len(values) > maxValues {
				return nil, fmt.Errorf("%s has more than %d values", list, maxValues)
			}
			next := value + step
			if match[3] == "*" {
				next = value * step
			}
			if next <= value {
				return nil, fmt.Errorf("the range %s never gets past %d", item, value)
			}
			value = next
		}
	}
	return values, nil
}

func numbersAsText(list string) ([]string, error) {
	values, err := numbers(list)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = strconv.Itoa(value)
	}
	return texts, err
}

func words(list string) ([]string, error) {
	values := strings.Split(list, ",")
	if slices.Contains(values, "") {
		return nil, errors.New("a value is empty")
	}
	return values, nil
}

func whole(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return n, nil
}

// addNew appends the values that are not there yet.
func addNew[T comparable](list []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

// typed gives an option's value the type that it looks like.
func typed(value string) any {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(value, 64); err == nil {
		return x
	}
	if value == "true" || value == "false" {
		return value == "true"
	}
	return value
}

// valuesOf reads a comma list, with its ranges expanded if it is one of numbers.
func valuesOf(list string) []string {
	if expanded, err := numbersAsText(list); err == nil {
		return expanded
	}
	return strings.Split(list, ",")
}
