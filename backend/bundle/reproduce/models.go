package reproduce

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/model"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
)

// chooseModel points ref at this machine's file with the claimed hash. Only the main model takes a stand-in.
func (p *proposer) chooseModel(ctx context.Context, spec record.EngineSpec, ref *string, claimed record.Model, main bool) error {
	if *ref = atHome(*ref); *ref == "" || spec.URL != "" || !model.IsFile(*ref) && adapter.For(spec.Kind).Models != adapter.ModelFiles {
		return nil // the server knows it by name
	}
	files, folders, err := p.offered()
	if err != nil {
		return err
	}
	if path, found := p.findByHash(ctx, claimed, append(files, *ref), folders); found {
		*ref = path
		return nil
	}
	if !main {
		files = nil
	}
	for _, file := range files {
		if offered, err := p.library.Get(ctx, file, nil); err != nil {
			return err
		} else if !p.isClaimed(offered.SHA256) {
			*ref = file
			p.differ("model file", describe(claimed), describe(offered))
			return nil
		}
	}
	if strings.HasPrefix(*ref, "hf:") {
		p.change("No file here has the hash of %s, so %s is fetched. The result says whether it is the same file.", describe(claimed), *ref)
		return nil
	}
	return &fault.Input{
		Key:     "model",
		Problem: fmt.Sprintf("no model on this machine is %s (%s, SHA-256 %s)", claimed.Name, format.Bytes(claimed.Bytes), cmp.Or(claimed.SHA256, "unknown")),
		Fix:     "name the file, or a folder to search (--model)",
	}
}

// offered sorts the user's choices into models and folders to search.
func (p *proposer) offered() (files, folders []string, err error) {
	for _, choice := range p.Models {
		path, err := filepath.Abs(atHome(choice))
		if err != nil {
			return nil, nil, err
		}
		if _, isModel := p.library.Peek(path); isModel {
			files = append(files, path)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		} else if err := p.library.Check(path); err != nil {
			return nil, nil, err
		}
	}
	return files, append(folders, p.Folders...), nil
}

func (p *proposer) findByHash(ctx context.Context, claimed record.Model, likely, folders []string) (string, bool) {
	if claimed.SHA256 == "" {
		return "", false
	}
	for _, path := range likely {
		// Peek comes first, so that a bundle cannot have just any file read to its end.
		if head, isModel := p.library.Peek(path); filepath.IsAbs(path) && isModel && head.Bytes == claimed.Bytes {
			if found, err := p.library.Get(ctx, path, nil); err == nil && found.SHA256 == claimed.SHA256 {
				return path, true
			}
		}
	}
	return p.library.FindSame(ctx, claimed, folders, nil)
}

func (p *proposer) isClaimed(sha string) bool {
	return slices.ContainsFunc(p.runs, func(run analysis.Summary) bool {
		return run.Identity.Model.SHA256 == sha || lo.FromPtr(run.Identity.Draft).SHA256 == sha
	})
}

func describe(m record.Model) string {
	return strings.Join(lo.Compact([]string{m.Name, m.Quantization, shortHash(m.SHA256)}), ", ")
}
