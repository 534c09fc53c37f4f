package authoring

import (
	"os"

	"assay/backend/adapter"
	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/store"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
)

// Models lists the models on this machine, with those in the folders that the user added.
func (a *Author) Models() []model.Found {
	return a.ws.Models.Discover(a.ws.Remembered(store.ModelFolders))
}

// AddModelFolder has a folder searched from now on.
func (a *Author) AddModelFolder(typedPath string) error {
	folder, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return &fault.Input{Problem: "there is no folder " + home.Abbreviate(folder), Fix: "check the path"}
	}
	return a.ws.Store.Remember(store.ModelFolders, folder)
}

// DropModelFolder undoes AddModelFolder.
func (a *Author) DropModelFolder(folder string) error {
	return a.ws.Store.Forget(store.ModelFolders, folder)
}

// Fit says how a model would fit a recipe's devices; without any, the GPUs, or else the host.
func (a *Author) Fit(m record.Model, in *edit.Recipe) model.Estimate {
	machine := a.ws.Lab.Machine()
	devices, _ := machine.Select(in.Devices("engine")) // an unknown ID is reported at its own field
	if len(devices) == 0 {
		devices = machine.Preferred()
	}
	return model.Inspect(m).Fit(memorySettings(in), hardware.Capacity(devices))
}

// memorySettings reads the engine's flags. Where they name no slots, Assay launches one chat in one.
func memorySettings(r *edit.Recipe) model.Settings {
	args := append([]string{"--parallel", "1"}, r.List("engine", "args")...)
	return model.ReadSettings(adapter.For(r.Kind("engine")).Flags, args)
}
