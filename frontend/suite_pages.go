package frontend

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/service/authoring"
	"assay/frontend/view"
	"assay/internal/fault"
	"assay/internal/userfile"
)

func (s *Server) showSuites(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, view.Suites(s.service.Suites(), s.service.SuiteFolder()))
}

func (s *Server) showSuite(w http.ResponseWriter, r *http.Request) error {
	page, err := s.service.Suite(r.URL.Query().Get("suite"))
	if err != nil {
		return err
	}
	page.Offset, _ = strconv.Atoi(r.URL.Query().Get("offset")) // anything else is the first page
	return s.render(w, r, view.SuiteView(view.SuitePage(page)))
}

func (s *Server) openSuite(w http.ResponseWriter, r *http.Request) error {
	path, err := s.chosenPath(r, "Open a suite")
	if err == nil && path != "" {
		err = s.service.AddSuite(path)
	}
	if err != nil || path == "" {
		return s.render(w, r, view.Problem(err))
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (s *Server) newSuite(w http.ResponseWriter, r *http.Request) error {
	first := record.Prompt{Workload: r.PostFormValue("workload"), Messages: []record.Message{{Role: "user", Content: userfile.LineFeeds(r.PostFormValue("prompt"))}}}
	path, err := s.service.NewSuite(record.Suite{Prompts: []record.Prompt{first}}, r.PostFormValue("name"))
	if err != nil {
		return s.render(w, r, view.Problem(err))
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (s *Server) copySuite(w http.ResponseWriter, r *http.Request) error {
	path, err := s.service.CopySuite(r.FormValue("suite"))
	if err != nil {
		return err
	}
	return redirect(w, r, view.SuiteURL(path))
}

func (s *Server) removeSuite(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.RemoveSuite(r.FormValue("path")); err != nil {
		return err
	}
	return redirect(w, r, "/suites")
}

func (s *Server) changeSuite(w http.ResponseWriter, r *http.Request, change authoring.SuiteChange) error {
	path, err := s.service.ChangeSuite(r.FormValue("suite"), r.FormValue("revision"), change)
	if err != nil {
		return err
	}
	notify(w, "Saved "+filepath.Base(path))
	return redirect(w, r, view.SuiteURL(path)+"&offset="+url.QueryEscape(r.FormValue("offset")))
}

// promptIndex is -1 for a form that names no prompt.
func promptIndex(r *http.Request) int {
	if index, err := strconv.Atoi(r.FormValue("index")); err == nil {
		return index
	}
	return -1
}

func (s *Server) savePrompt(w http.ResponseWriter, r *http.Request) error {
	index := promptIndex(r)
	change, err := promptChange(index, r.Form) // parsed by now
	if err == nil {
		err = s.changeSuite(w, r, change)
	}
	if err != nil {
		// The form is in a dialog, which would cover a passing message.
		return s.render(w, r, view.Problem(err))
	}
	return nil
}

func promptChange(index int, form url.Values) (authoring.SuiteChange, error) {
	if form.Has("json") {
		prompt, err := suite.ParsePrompt(userfile.LineFeeds(form.Get("json")))
		return authoring.SetPrompt(index, prompt), err
	}
	prompt := record.Prompt{ID: strings.TrimSpace(form.Get("id")), Workload: strings.TrimSpace(form.Get("workload"))}
	for _, turn := range lo.Zip2(form["role"], form["content"]) {
		if role, content := turn.Unpack(); strings.TrimSpace(content) != "" {
			prompt.Messages = append(prompt.Messages, record.Message{Role: role, Content: userfile.LineFeeds(content)})
		}
	}
	if answer := form.Get("expect"); strings.TrimSpace(answer) != "" {
		prompt.Expect = &record.Expect{Match: record.Match(form.Get("match")), Value: userfile.LineFeeds(answer)}
	}
	return authoring.PutPrompt(index, prompt), nil
}

func (s *Server) splitSuite(w http.ResponseWriter, r *http.Request) error {
	percent, percentErr := strconv.ParseFloat(r.FormValue("percent"), 64)
	seed, seedErr := strconv.Atoi(r.FormValue("seed"))
	if percentErr != nil || seedErr != nil {
		return &fault.Input{Problem: "the share or the seed is not a number", Fix: "give a share such as 20, and a whole seed"}
	}
	path, err := s.service.SplitSuite(r.FormValue("suite"), r.FormValue("revision"), percent, seed)
	if err != nil {
		return err
	}
	notify(w, "Saved "+filepath.Base(path))
	return redirect(w, r, view.SuiteURL(path))
}

// dropSuites takes the files that were dropped on the page, and opens one that came alone.
func (s *Server) dropSuites(w http.ResponseWriter, r *http.Request) error {
	return s.withUploads(r, func(uploads []upload) error {
		next := "/suites"
		var problems []error
		for _, u := range uploads {
			path, err := s.takeSuite(u)
			if problems = append(problems, err); len(uploads) == 1 {
				next = view.SuiteURL(path)
			}
		}
		if err := errors.Join(problems...); err != nil {
			return s.render(w, r, view.Problem(err))
		}
		w.Header().Set("HX-Redirect", next)
		return nil
	})
}

func (s *Server) takeSuite(u upload) (path string, err error) {
	if u.local {
		return u.name, s.service.AddSuite(u.name)
	}
	return s.service.KeepSuite(u.name, u)
}

func (s *Server) dropPrompt(w http.ResponseWriter, r *http.Request) error {
	return s.changeSuite(w, r, authoring.DropPrompt(promptIndex(r)))
}

func (s *Server) holdOutWorkload(w http.ResponseWriter, r *http.Request) error {
	return s.changeSuite(w, r, authoring.HoldOut(r.FormValue("workload"), r.FormValue("held_out") == "true"))
}
