package reproduce

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/userfile"
)

var notInName = regexp.MustCompile(`[^\w-]+`)

// save puts a text of the bundle in the reproduction's folder, under a name that cannot lead out of it.
func (p *proposer) save(name, extension, text string) (path string, err error) {
	if err := os.MkdirAll(p.folder(), 0o700); err != nil {
		return "", err
	}
	path = filepath.Join(p.folder(), lo.Substring(notInName.ReplaceAllString(name, "-"), 0, 60)+extension)
	return path, userfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (p *proposer) savePrompts(name string, s record.Suite) (path string, err error) {
	text, err := suite.JSONLines(s)
	if err != nil {
		return "", err
	}
	return p.save(name, ".jsonl", text)
}

func leftOut(prompts []record.Prompt) bool { return len(prompts) == 0 || len(prompts[0].Messages) == 0 }

// chooseSuite prefers the built-in suite with the claimed hash, which also serves when the prompts were left out.
func (p *proposer) chooseSuite(s *record.Suite) (err error) {
	if p.Suite != "" {
		s.Path, err = filepath.Abs(atHome(p.Suite))
		return err
	}
	for _, name := range append(suite.BuiltInNames(), s.Name) {
		if builtIn, ok := suite.BuiltIn(name); ok && builtIn.SHA256 == s.SHA256 {
			*s = builtIn
			return nil
		}
	}
	if !leftOut(s.Prompts) {
		if text, _ := suite.JSONLines(*s); isRedacted(text) {
			p.change("Parts of the prompts were redacted, so this is another suite. With the author's file (--suite), it is the same.")
		}
		s.Path, err = p.savePrompts(s.Name, *s)
		return err
	}
	if builtIn, ok := suite.BuiltIn(s.Name); ok && s.Path == "" {
		p.change("The bundle has version %s of the built-in suite %s. Version %s takes its place.", s.Version, s.Name, builtIn.Version)
		*s = builtIn
		return nil
	}
	return &fault.Input{
		Key: "suite", Problem: "the bundle leaves out the prompts of its suite " + s.Name, Fix: "give the suite's file (--suite)",
	}
}

// restoreCanaries gives the author's own canaries a file on this machine.
func (p *proposer) restoreCanaries(plan *record.Plan) (err error) {
	own := suite.OwnCanaries(*plan)
	switch {
	case plan.CanaryFile == "":
	case leftOut(own):
		plan.CanaryFile = ""
		p.change("Only the built-in canaries are asked, because the bundle leaves out the author's own.")
	default:
		plan.CanaryFile, err = p.savePrompts("canaries-of-"+p.Claimed, record.Suite{Prompts: own})
	}
	return err
}

// restoreFiles points the flags that name a chat template or a grammar at the bundle's copy of it.
func (p *proposer) restoreFiles(spec *record.EngineSpec) error {
	here := map[string]string{}
	for _, argument := range recipe.FileArguments(*spec) {
		file, found := p.attachment(argument)
		if found {
			// Two arms may have two files of one name.
			name, extension := fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(argument))), ".txt"
			if filepath.Ext(argument) == ".jinja" {
				extension = ".jinja"
			}
			path, err := p.save(name, extension, file.Text)
			if err != nil {
				return err
			}
			here[argument] = path
			p.change("The file %s is the bundle's copy%s.", file.Name, lo.Ternary(isRedacted(file.Text), ", redacted in places", ""))
			continue
		}
		places := []string{filepath.Join(p.folder(), filepath.Base(argument)), recipe.ArgumentPath(*spec, argument)}
		path, exists := lo.Find(places, userfile.Exists)
		if !exists {
			return &fault.Input{
				Key: "args", Problem: "the recipe names the file " + argument + ", which is neither in the bundle nor here",
				Fix: "ask the author for it, and save it as " + places[0],
			}
		}
		here[argument] = path
		p.change("The bundle lacks the file %s, so this machine's %s is used. It may differ.", filepath.Base(argument), path)
	}
	all := flags.Split(spec.Args)
	for _, flag := range all {
		if len(flag.Values) > 0 {
			flag.Values[0] = lo.ValueOr(here, flag.Values[0], flag.Values[0])
		}
	}
	spec.Args = flags.Join(all)
	return nil
}

// attachment finds the file that an argument names. Assay 0.2.0 kept only those that the recipe attached by name.
func (p *proposer) attachment(argument string) (record.Attachment, bool) {
	i := slices.IndexFunc(p.attached, func(a record.Attachment) bool { return atHome(a.Argument) == argument })
	if i >= 0 {
		return p.attached[i], true
	}
	return lo.Find(p.attached, func(a record.Attachment) bool { return a.Argument == "" && a.Name == filepath.Base(argument) })
}
