package adapter

import "regexp"

// Sizer is a tool, installed beside an engine, that counts a launch's memory.
type Sizer struct {
	Program string
	// Args turns the launch's arguments into the tool's.
	Args func(launch Settings) []string
	// Read returns nil for an answer without figures.
	Read func(answer string) *Memory
}

// Memory is what a launch takes beside the weights.
type Memory struct{ CacheBytes, BuffersBytes uint64 }

var llamaSizer = &Sizer{Program: "llama-fit-params", Args: llamaSizerArgs, Read: readLlamaSizes}

// llamaSizerArgs passes on the few flags that size the cache and the buffers: the tool refuses a server's own.
func llamaSizerArgs(launch Settings) []string {
	var args []string
	for _, name := range []string{"-m", "-c", "-np", "-b", "-ub", "-fa", "-ctk", "-ctv", "--swa-full"} {
		if flag, given := launch.Dialect.Find(launch.Args, name); given {
			args = append(append(args, name), flag.Values...)
		}
	}
	return append(args, "--fit-print", "on")
}

// llamaSizes is a device's row: MiB of weights, cache and buffers, each rounded down.
var llamaSizes = regexp.MustCompile(`(?m)^(\S+) \d+ (\d+) (\d+)\s*$`)

func readLlamaSizes(answer string) *Memory {
	rows := llamaSizes.FindAllStringSubmatch(answer, -1)
	if len(rows) == 0 {
		return nil
	}
	var cache, buffers int
	for _, row := range rows {
		cache += number(row[2])
		if row[1] != "Host" || len(rows) == 1 {
			buffers += number(row[3])
		}
	}
	return &Memory{CacheBytes: uint64(max(cache, 1)) << 20, BuffersBytes: uint64(max(buffers, 1)) << 20}
}
