package service

import (
	"os"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/home"
)

// Models lists the models on this machine, with those in the folders that the user added.
func (s *Service) Models() []model.Found { return s.models.Discover(s.remembered(modelFolders)) }

// AddModelFolder has a folder searched from now on.
func (s *Service) AddModelFolder(typedPath string) error {
	folder, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return &fault.Input{Problem: "there is no folder " + home.Abbreviate(folder), Fix: "check the path"}
	}
	return s.remember(modelFolders, folder)
}

// DropModelFolder undoes AddModelFolder.
func (s *Service) DropModelFolder(folder string) error { return s.forget(modelFolders, folder) }

// Fit says how a model would fit a recipe's devices; without any, the GPUs, or else the host.
func (s *Service) Fit(m record.Model, in *edit.Recipe) model.Estimate {
	machine := s.Machine()
	devices, _ := machine.Select(in.Devices("engine")) // an unknown ID is reported at its own field
	for _, kind := range []record.DeviceKind{record.GPU, record.CPU} {
		if len(devices) == 0 {
			devices = lo.Filter(machine.Devices, func(device record.Device, _ int) bool { return device.Kind == kind })
		}
	}
	return model.Fit(m, contextTokens(in), hardware.Capacity(devices))
}

// contextTokens is the context size that the engine's flags set, or 0.
func contextTokens(r *edit.Recipe) int {
	for _, name := range []string{"--ctx-size", "--max-model-len"} {
		if flag, ok := flags.For(r.Kind("engine")).Find(r.List("engine", "args"), name); ok {
			tokens, _ := strconv.Atoi(lo.FirstOrEmpty(flag.Values)) // what is no number sets none
			return tokens
		}
	}
	return 0
}
