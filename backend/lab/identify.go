package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"assay/backend/engine"
	"assay/backend/internal/checkout"
	"assay/backend/lab/internal/prepare"
	"assay/backend/model"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/secret"
)

// identify comes after the warm-up, when the engine has loaded all that it will use.
func (l *launch) identify(ctx context.Context) error {
	lab, spec, identity := l.experiment.lab, l.arm.Engine, &l.record.Identity
	var served record.Model
	programs := identity.Engine.Programs
	identity.Engine, served = l.server.Identify(ctx)
	identity.Engine.Programs = programs
	identity.Engine.Checkout, l.record.Diff = checkout.Of(ctx, identity.Engine)
	// A packager's build may call itself b1, since it counts the commits of the wrong repository.
	if release := (builds.Store{Home: lab.home}).ReleaseOf(identity.Engine.Binary.Path); !strings.HasPrefix(identity.Engine.Version, release) {
		identity.Engine.Version = release
	}
	kept, err := l.server.Kept(ctx)
	if err != nil {
		return err
	}
	if kept != nil { // its checkout has moved on since
		identity.Engine.Checkout, l.record.Diff = (*record.Checkout)(kept.Checkout), kept.Diff
	}
	if identity.Engine.Remote {
		identity.Host = record.Host{}
	}
	if identity.Model.SHA256 == "" {
		identity.Model = lab.describeServed(ctx, served, identity.Engine.Remote)
		identity.Model.Name = cmp.Or(identity.Model.Name, spec.Model)
	}
	if serves := identity.Model.Files; model.IsFile(spec.Model) && spec.URL != "" && len(serves) > 0 && filepath.Base(serves[0].Path) != filepath.Base(spec.Model) {
		l.record.Warnings = append(l.record.Warnings,
			fmt.Sprintf("The recipe names %s, but the server has loaded %s, which is what was measured.", filepath.Base(spec.Model), filepath.Base(serves[0].Path)))
	}
	l.record.Placement, identity.Devices = l.locate(ctx)
	l.view.Place(identity.Devices)
	if identity.Engine.Attached {
		if l.sent, err = l.experiment.attached.of(identity.Engine, lab.store); err != nil {
			return err
		}
	}
	_, pinErr := prepare.CheckModelPins(spec, identity.Model)
	if err := errors.Join(pinErr, prepare.CheckPin("the engine's SHA-256", spec.EngineSHA256, identity.Engine.Binary.SHA256)); err != nil {
		return err
	}
	// A file may have been replaced while the engine loaded it.
	if err := cmp.Or(l.experiment.checkModelFiles(ctx, l.arm), l.experiment.requireSame(answersOf(l.arm.Name, *identity))); err != nil {
		return err
	}
	return l.save(string(record.Timed))
}

// plannedEngine is what is known of an engine that may never start.
func plannedEngine(setup engine.Launch) record.Engine {
	spec := setup.Spec
	planned := record.Engine{
		Kind: spec.Kind, Attached: spec.URL != "", Remote: engine.IsRemote(spec),
		Args: secret.MaskArgs(spec.Args), Unknown: []string{"the engine has not answered yet"},
	}
	if !planned.Attached {
		argv, env := engine.CommandLine(setup)
		planned.Command, planned.Env = secret.MaskArgs(argv), secret.MaskEnv(env)
	}
	return planned
}

// describeServed completes what a server says of its model, from the file if that is here.
func (l *Lab) describeServed(ctx context.Context, served record.Model, remote bool) record.Model {
	if served.SHA256 == "" && len(served.Files) > 0 && !remote {
		if found, err := l.models.Get(ctx, served.Files[0].Path, nil); err == nil {
			return found
		}
	}
	return served
}
