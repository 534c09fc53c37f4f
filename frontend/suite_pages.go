package frontend

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/internal/fault"
)

func (p *recipePages) showSuites(w http.ResponseWriter, r *http.Request) error {
	return p.render(w, r, view.Suites(p.listSuites(), p.suiteFolder()))
}

func (p *recipePages) savePrompt(w http.ResponseWriter, r *http.Request) error {
	// The form is in a dialog, which would cover a passing message.
	if err := p.changeSuite(putSuitePrompt)(w, r); err != nil {
		return p.render(w, r, view.Problem(err))
	}
	return nil
}

func (p *recipePages) suiteFolder() string { return filepath.Join(p.home.Recipes(), "suites") }

func (p *recipePages) listSuites() []view.SuiteEntry {
	own := edit.FilesIn(p.suiteFolder(), ".jsonl", ".toml", ".csv")
	refs := lo.Uniq(slices.Concat([]string{suite.Everyday, suite.Ladder}, own, p.remembered(recentSuitesSetting)))
	return lo.Map(refs, func(ref string, _ int) view.SuiteEntry {
		loaded, err := loadSuite(ref)
		if err != nil {
			loaded = record.Suite{SuiteID: record.SuiteID{Name: filepath.Base(ref)}, Path: ref}
		}
		return view.SuiteEntry{Suite: loaded, Problem: err}
	})
}

// loadSuite takes a built-in suite's name or a full path.
func loadSuite(ref string) (record.Suite, error) {
	if builtIn, ok := suite.BuiltIn(ref); ok {
		return builtIn, nil
	}
	path, err := recipeFilePath(ref)
	if err != nil {
		return record.Suite{}, err
	}
	return suite.Load(path)
}

func (p *recipePages) showSuite(w http.ResponseWriter, r *http.Request) error {
	loaded, err := loadSuite(r.URL.Query().Get("suite"))
	if err != nil {
		return err
	}
	page := view.SuitePage{Suite: loaded}
	page.Offset, _ = strconv.Atoi(r.URL.Query().Get("offset")) // anything else is the first page
	if loaded.Path != "" {
		saved, _ := edit.Read(loaded.Path, suite.MaxBytes) // a folder has no text, and is not editable
		page.Editable, page.Revision = suite.Editable(loaded, saved.Text), saved.Revision
	}
	if len(loaded.Prompts[0].Messages) == 0 {
		const sampleDepth = 512
		if loaded.Prompts[0], err = suite.Fill(loaded.Prompts[0], sampleDepth, nil); err != nil {
			return err
		}
		page.Suite.Prompts, page.Generated = loaded.Prompts[:1], true
	}
	return p.render(w, r, view.SuiteView(page))
}

func (p *recipePages) openSuite(w http.ResponseWriter, r *http.Request) error {
	path, err := p.chosenPath(r, "Open a suite")
	if err == nil && path != "" {
		_, err = suite.Load(path)
	}
	if err != nil || path == "" {
		return p.render(w, r, view.Problem(err))
	}
	if err := p.remember(recentSuitesSetting, path); err != nil {
		return err
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (p *recipePages) writeSuite(prompts record.Suite, name string) (path string, err error) {
	text, err := suite.JSONLines(prompts)
	if err != nil {
		return "", err
	}
	path = p.files.FreePath(p.suiteFolder(), name, ".jsonl")
	if _, err := suite.Parse(text, path); err != nil {
		return "", err
	}
	return path, edit.Write(path, text, "", suite.MaxBytes)
}

func (p *recipePages) newSuite(w http.ResponseWriter, r *http.Request) error {
	first := record.Prompt{Workload: r.PostFormValue("workload"), Messages: []record.Message{{Role: "user", Content: suiteText(r.PostFormValue("prompt"))}}}
	path, err := p.writeSuite(record.Suite{Prompts: []record.Prompt{first}}, r.PostFormValue("name"))
	if err != nil {
		return p.render(w, r, view.Problem(err))
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (p *recipePages) copySuite(w http.ResponseWriter, r *http.Request) error {
	original, err := loadSuite(r.FormValue("suite"))
	if err != nil {
		return err
	}
	path, err := p.writeSuite(original, original.Name+" copy")
	if err != nil {
		return err
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (p *recipePages) removeSuite(w http.ResponseWriter, r *http.Request) error {
	path, err := recipeFilePath(r.FormValue("path"))
	if err != nil {
		return err
	}
	if err := errors.Join(p.removeOwnFile(path), p.forget(recentSuitesSetting, path)); err != nil {
		return err
	}
	return redirect(w, r, "/suites")
}

// changeSuite saves a change at once, if the file is still the one that the page showed.
func (p *recipePages) changeSuite(change func(url.Values, []*record.Prompt) []*record.Prompt) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		path, err := recipeFilePath(r.FormValue("suite"))
		if err != nil {
			return err
		}
		saved, err := edit.Read(path, suite.MaxBytes)
		if err != nil {
			return err
		}
		if saved.Revision != r.FormValue("revision") {
			return &fault.Input{File: path, Problem: "the file was changed outside this page, so it was not overwritten", Fix: "reload the page, and make the change again"}
		}
		before, err := suite.Parse(saved.Text, path)
		if err != nil {
			return err
		}
		text, err := suite.Rewrite(before, saved.Text, change(r.Form, lo.ToSlicePtr(slices.Clone(before.Prompts))))
		if err == nil {
			err = edit.Write(path, text, saved.Revision, suite.MaxBytes)
		}
		if err != nil {
			return err
		}
		notify(w, "Saved "+filepath.Base(path))
		return redirect(w, r, view.SuiteURL(path)+"&offset="+url.QueryEscape(r.FormValue("offset")))
	}
}

// suiteText undoes what a form does to line ends.
func suiteText(sent string) string { return strings.ReplaceAll(sent, "\r\n", "\n") }

// putSuitePrompt replaces the prompt at the form's index, or adds one. It is held out if its workload is.
func putSuitePrompt(form url.Values, prompts []*record.Prompt) []*record.Prompt {
	prompt := &record.Prompt{ID: strings.TrimSpace(form.Get("id")), Workload: cmp.Or(strings.TrimSpace(form.Get("workload")), "general")}
	prompt.HeldOut = slices.ContainsFunc(prompts, func(other *record.Prompt) bool {
		return other.HeldOut && strings.EqualFold(other.Workload, prompt.Workload)
	})
	for _, turn := range lo.Zip2(form["role"], form["content"]) {
		if role, content := turn.Unpack(); strings.TrimSpace(content) != "" {
			prompt.Messages = append(prompt.Messages, record.Message{Role: role, Content: suiteText(content)})
		}
	}
	if answer := form.Get("expect"); strings.TrimSpace(answer) != "" {
		prompt.Expect = &record.Expect{Match: record.Match(form.Get("match")), Value: suiteText(answer)}
	}
	index, err := strconv.Atoi(form.Get("index"))
	if err != nil || index < 0 || index >= len(prompts) {
		return append(prompts, prompt)
	}
	prompts[index] = prompt
	return prompts
}

func dropSuitePrompt(form url.Values, prompts []*record.Prompt) []*record.Prompt {
	if index, err := strconv.Atoi(form.Get("index")); err == nil && index >= 0 && index < len(prompts) {
		prompts[index] = nil
	}
	return prompts
}

func holdOutWorkload(form url.Values, prompts []*record.Prompt) []*record.Prompt {
	for _, prompt := range prompts {
		if prompt.Workload == form.Get("workload") {
			prompt.HeldOut = form.Get("held_out") == "true"
		}
	}
	return prompts
}
