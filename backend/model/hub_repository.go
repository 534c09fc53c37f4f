package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/internal/download"
	"assay/internal/fault"
)

// The choice of a file follows find_best_model in llama.cpp's common/download.cpp.
var (
	// usualQuantizations are tried in turn when none is named, and after them the first model.
	usualQuantizations = []string{"Q4_K_M", "Q8_0"}
	// sidecar matches the files that come with a model: projectors, importance matrices and draft heads.
	sidecar = regexp.MustCompile(`mmproj|imatrix|(mtp|eagle3|dflash|dspark)-`)
)

var repositoryPattern = regexp.MustCompile(`^(?:hf:)?(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+))?$`)

// IsRepository reports whether ref is hf:OWNER/REPO[:QUANT], which names no file yet.
func IsRepository(ref string) bool { return isHub(ref) && repositoryPattern.MatchString(ref) }

// InRepository turns OWNER/REPO[:QUANT], as llama.cpp's -hf takes it, into the
// reference of one GGUF file. A file that is named wins over the quantization.
func (l *Library) InRepository(ctx context.Context, text, file string) (ref string, err error) {
	match := repositoryPattern.FindStringSubmatch(text)
	if match == nil {
		return "", &fault.Input{Problem: fmt.Sprintf("%.200q does not name a repository", text), Fix: "write OWNER/REPO or OWNER/REPO:Q4_K_M"}
	}
	repository, quantization := match[1], match[2]
	wanted := usualQuantizations
	if quantization != "" {
		wanted = []string{quantization}
	}
	here := l.filesHere(repository)
	if file = cmp.Or(file, quantized(here, wanted[0])); file != "" {
		return hubFile{repository, file}.String(), nil
	}
	names, err := listRepository(ctx, repository)
	if err != nil && (quantization != "" || len(here) == 0) {
		return "", explainHubError(hubFile{repository: repository}, err)
	}
	if err != nil {
		names = here
	}
	if file = quantized(names, wanted...); file == "" && quantization == "" && len(names) > 0 {
		file = names[0]
	}
	if file == "" {
		return "", &fault.Input{
			Problem: fmt.Sprintf("%s has no GGUF file of %s", repository, cmp.Or(quantization, "a whole model")),
			Fix:     "name one that it has: " + cmp.Or(strings.Join(names[:min(len(names), 12)], ", "), "it has none"),
		}
	}
	return hubFile{repository, file}.String(), nil
}

// quantized returns the first name that has the first quantization that any has, or "".
// As in llama.cpp, only the label's end is marked off, so F16 also matches BF16.
func quantized(names []string, quantizations ...string) string {
	for _, quantization := range quantizations {
		label := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(quantization) + `[.-]`)
		if i := slices.IndexFunc(names, label.MatchString); i >= 0 {
			return names[i]
		}
	}
	return ""
}

// loadable keeps the names that an engine can be given as its model.
func loadable(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return !hasSuffix(name, ggufSuffix) || sidecar.MatchString(path.Base(name)) || shards(name)[0] != name
	})
}

// filesHere lists a repository's models in the home and in the Hugging Face cache.
func (l *Library) filesHere(repository string) []string {
	folder := hubFile{repository: repository}
	var names []string
	for _, root := range append(hubCacheCopies(folder), l.downloadPath(folder)) {
		_ = fs.WalkDir(os.DirFS(filepath.Clean(root)), ".", func(name string, _ fs.DirEntry, _ error) error {
			names = append(names, name)
			return nil // a folder that is missing holds none
		})
	}
	return loadable(names)
}

func listRepository(ctx context.Context, repository string) ([]string, error) {
	const mostBytes = 16 << 20
	address, _, err := hubAddress("api/models", repository)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header = address.Header
	response, err := download.Client.Do(request)
	if err != nil {
		return nil, &unreachableError{request.URL.Host, errors.Unwrap(err)}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, &download.StatusError{Code: response.StatusCode}
	}
	var listing struct {
		Siblings []struct {
			Name string `json:"rfilename"`
		}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, mostBytes)).Decode(&listing); err != nil {
		return nil, fmt.Errorf("reading the list of files: %w", err)
	}
	var names []string
	for _, sibling := range listing.Siblings {
		names = append(names, sibling.Name)
	}
	return loadable(names), nil
}
