package bench

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"assay/backend/adapter"
	"assay/backend/record"
)

// translation gives llama-server's arguments for one value of a flag of llama-bench.
type translation = func(value string) ([]string, error)

// setting is a flag that sets the engine up. Several values make arms.
func setting(names, example string, split func(string) ([]string, error), translate translation) option {
	return option{names: names, example: example, read: func(r *Request, list string) error {
		values, err := split(list)
		for _, value := range values {
			_, untranslatable := translate(value)
			err = cmp.Or(err, untranslatable)
		}
		r.vary(Axis{Flag: strings.Fields(names)[0], Values: values, translate: translate})
		return err
	}}
}

// as gives the value to each of the flags.
func as(flags ...string) translation {
	return func(value string) (args []string, _ error) {
		for _, flag := range flags {
			args = append(args, flag, value)
		}
		return args, nil
	}
}

// toggle is for a 0 or 1 that llama-server takes as a flag's presence. It needs none for its default.
func toggle(off, on string) translation {
	return func(value string) ([]string, error) {
		flag, known := map[string]string{"0": off, "1": on}[value]
		if !known {
			return nil, fmt.Errorf("%q is neither 0 nor 1", value)
		}
		return strings.Fields(flag), nil
	}
}

func flashAttention(value string) ([]string, error) {
	mode, known := map[string]string{"0": "off", "1": "on", "off": "off", "on": "on", "auto": "auto", "-1": "auto"}[value]
	if !known {
		return nil, fmt.Errorf("%q is not 0, 1, on, off or auto", value)
	}
	return []string{"-fa", mode}, nil
}

// list is for a value of several parts. llama-bench keeps the comma for its own lists, and llama-server wants it here.
func list(flag, usual string) translation {
	return func(value string) ([]string, error) {
		if value == usual {
			return nil, nil
		}
		return []string{flag, strings.NewReplacer("/", ",", ";", ",").Replace(value)}, nil
	}
}

// orNone reads a list in which an empty value stands for no override.
func orNone(list string) ([]string, error) { return strings.Split(list, ","), nil }

func overrides(value string) ([]string, error) {
	switch {
	case value == unset:
		return nil, nil
	case !strings.Contains(value, "="):
		return nil, fmt.Errorf("%q names no buffer type", value)
	}
	return []string{"-ot", strings.ReplaceAll(strings.TrimSuffix(value, ";"), ";", ",")}, nil
}

// layers reads -1 as llama-bench does. The server would take it for its own choice.
func layers(value string) ([]string, error) {
	if strings.HasPrefix(value, "-") {
		value = "999"
	}
	return []string{"-ngl", value}, nil
}

// tensorSplit warns of commas, which part the shares for the server and the tests for llama-bench.
func tensorSplit() option {
	flag := setting("-ts --tensor-split", "3/1", words, list("-ts", "0"))
	read := flag.read
	flag.read = func(r *Request, value string) error {
		if strings.Contains(value, ",") && !strings.ContainsAny(value, "/;") {
			r.Notes = append(r.Notes, fmt.Sprintf(
				"-ts %s puts the whole model on the first device, as in llama-bench. To split it, write -ts %s.",
				value, strings.ReplaceAll(value, ",", "/")))
		}
		return read(r, value)
	}
	return flag
}

// fitAsLlamaBench gives -fitt and -fitc llama-bench's meaning, for tests that need so much context.
func fitAsLlamaBench(spec record.EngineSpec, needed int) []string {
	engine := adapter.For(spec.Kind)
	own := engine.Settings(spec)
	target, context := own.Flag("--fit-target"), own.Flag("--fit-ctx")
	switch {
	case target == "" && context == "":
		return spec.Args
	case target == "0" && context == "":
		return append(engine.Flags.Without(spec.Args, "--fit-target"), "--fit", "off")
	}
	// The server fits only what is left unset.
	args := engine.Flags.Without(spec.Args, "-ngl", "-ts", "-ot", "-ncmoe", "--fit-ctx")
	if tokens, _ := strconv.Atoi(context); tokens > needed && !own.Has("--ctx-size") {
		args = append(args, "--ctx-size", context)
	}
	return args
}
