package adapter

import (
	"slices"

	"github.com/samber/lo"

	"assay/internal/flags"
)

// loadModes gives each value of llama.cpp's --load-mode as the flags that it replaced. The first that fits wins.
var loadModes = []struct {
	mode  string
	flags []string
}{
	{"dio", []string{"--direct-io"}},
	{"mlock", []string{"--no-mmap", "--mlock"}},
	{"mmap+mlock", []string{"--mlock"}},
	{"none", []string{"--no-mmap"}},
	{"mmap", []string{"--mmap"}},
}

// llamaRespell says how to load a model in the other generation's words, if a build has refused one of these flags.
func llamaRespell(args []string, refused string) []string {
	replaced := []string{"--mmap", "--mlock", "--direct-io"}
	mode := Settings{Args: args, Dialect: llamaFlags}.Flag("--load-mode")
	toOld := llamaFlags.Canonical(refused) == "--load-mode"
	if !toOld && !slices.Contains(replaced, llamaFlags.Canonical(refused)) {
		return nil
	}
	var given []string
	for _, flag := range flags.Split(args) {
		given = append(given, lo.Ternary(flag.Name == "-dio", "--direct-io", flag.Name))
	}
	for _, way := range loadModes {
		switch {
		case toOld && way.mode == mode:
			return append(llamaFlags.Without(args, "--load-mode"), way.flags...)
		case !toOld && mode == "" && lo.Every(given, way.flags):
			return append(llamaFlags.Without(args, replaced...), "--load-mode", way.mode)
		}
	}
	return nil
}
