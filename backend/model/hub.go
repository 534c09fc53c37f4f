package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"assay/internal/download"
	"assay/internal/fault"
	"assay/internal/userfile"
	"assay/internal/version"
)

const hubPrefix = "hf:"

// hubFile is a file on the main branch of a repository.
type hubFile struct{ repository, name string }

func (f hubFile) String() string { return hubPrefix + f.repository + "/" + f.name }

var hubPattern = regexp.MustCompile(`^hf:(\w[\w.-]*/\w[\w.-]*)/([^\\:?]+)$`)

func parseHubFile(ref string) (hubFile, error) {
	match := hubPattern.FindStringSubmatch(ref)
	if match == nil || !fs.ValidPath(match[2]) || match[2] == "." || strings.ContainsFunc(ref, unicode.IsControl) {
		return hubFile{}, &fault.Input{
			Problem: fmt.Sprintf("%.200q does not name a file on the Hugging Face Hub", ref),
			Fix:     "write hf:OWNER/REPO/FILE, such as " + starterPublishers[0].String(),
		}
	}
	// As copied from the browser's address bar.
	return hubFile{match[1], strings.TrimPrefix(strings.TrimPrefix(match[2], "blob/main/"), "resolve/main/")}, nil
}

func (l *Library) downloadPath(f hubFile) string {
	return filepath.Join(l.home.Models(), filepath.FromSlash(f.repository), filepath.FromSlash(f.name))
}

// localCopy returns the file, if all its shards are in the home or in the Hugging Face cache.
func (l *Library) localCopy(f hubFile) (string, bool) {
	for _, candidate := range append([]string{l.downloadPath(f)}, hubCacheCopies(f)...) {
		if !slices.ContainsFunc(shards(candidate), func(shard string) bool { return !userfile.Exists(shard) }) {
			return candidate, true
		}
	}
	return "", false
}

func (l *Library) obtainHubFile(ctx context.Context, f hubFile, progress Progress) (string, error) {
	if local, ok := l.localCopy(f); ok && l.matchesBlobNames(ctx, local, progress) {
		return local, nil
	}
	for _, name := range shards(f.name) {
		if err := l.download(ctx, hubFile{f.repository, name}, progress); err != nil {
			return "", err
		}
	}
	return l.downloadPath(f), nil
}

func (l *Library) download(ctx context.Context, f hubFile, progress Progress) error {
	target := l.downloadPath(f)
	if userfile.Exists(target) {
		return nil
	}
	activity := "Downloading " + path.Base(f.name)
	progress(activity, 0, 0)
	file, err := askHub(ctx, f)
	if err != nil {
		return explainHubError(f, err)
	}
	file.Path, file.Progress = target, func(done, total int64) { progress(activity, done, total) }
	sha, err := file.Fetch(ctx)
	if err != nil {
		return explainHubError(f, err)
	}
	// A proxy's or a mirror's own page comes with no checksum that would give it away.
	if start, err := readStart(target); err == nil && hasSuffix(target, ggufSuffix) && !strings.HasPrefix(start, ggufMagic) {
		return errors.Join(fmt.Errorf("downloading %s: the answer is not a GGUF file; it starts with %.16q", f, start), os.Remove(target))
	}
	if info, err := os.Stat(target); err == nil && sha != "" {
		l.rememberHash(target, info, sha)
	}
	return nil
}

var errOffline = errors.New("it is not on this machine, and HF_HUB_OFFLINE is set")

// hubAddress returns the address of a path on the Hub with the headers to send there, and the Hub's host.
func hubAddress(parts ...string) (file download.File, host string, err error) {
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return file, "", errOffline
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || endpoint.Host == "" {
		return file, "", &fault.Input{Problem: "HF_ENDPOINT is not a URL", Fix: "write it as https://HOST, or unset it"}
	}
	endpoint.Path, endpoint.RawPath = path.Join("/", endpoint.Path, path.Join(parts...)), ""
	file = download.File{URL: endpoint.String(), Header: http.Header{"User-Agent": {"assay/" + version.Release}}}
	if token := hubToken(); token != "" {
		file.Header.Set("Authorization", "Bearer "+token)
	}
	return file, endpoint.Host, nil
}

// askHub returns a file's address, size and checksum.
func askHub(ctx context.Context, f hubFile) (download.File, error) {
	file, hub, err := hubAddress(f.repository, "resolve/main", f.name)
	if err != nil {
		return download.File{}, err
	}
	answer, host, err := head(ctx, file)
	if err != nil {
		return download.File{}, err
	}
	file.Bytes, _ = strconv.ParseInt(cmp.Or(answer.Get("X-Linked-Size"), answer.Get("Content-Length")), 10, 64)
	file.Version = strings.Trim(strings.TrimPrefix(cmp.Or(answer.Get("X-Linked-Etag"), answer.Get("Etag")), "W/"), `"`)
	// The Hub tags a large file with its SHA-256. A storage host's tag can look like one and be another hash.
	if sha256Pattern.MatchString(file.Version) && (host == hub || answer.Get("X-Repo-Commit") != "") {
		file.SHA256 = file.Version
	}
	return file, nil
}

// head follows redirects as far as the answer that describes the file.
func head(ctx context.Context, file download.File) (answer http.Header, host string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, file.URL, nil)
	if err != nil {
		return nil, "", err
	}
	request.Header = file.Header.Clone()
	request.Header.Set("Accept-Encoding", "identity")
	client := *download.Client
	client.CheckRedirect = func(next *http.Request, previous []*http.Request) error {
		if next.Response.Header.Get("X-Linked-Size") != "" {
			return http.ErrUseLastResponse
		}
		return download.Client.CheckRedirect(next, previous)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, "", &unreachableError{request.URL.Host, errors.Unwrap(err)}
	}
	defer response.Body.Close()
	if response.StatusCode >= 400 {
		return nil, "", &download.StatusError{Code: response.StatusCode}
	}
	return response.Header, response.Request.URL.Host, nil
}

type unreachableError struct {
	host  string
	cause error
}

func (e *unreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %v\n  fix: check the network, HTTPS_PROXY and HF_ENDPOINT, or name a model file on this machine", e.host, e.cause)
}

func explainHubError(f hubFile, err error) error {
	var status *download.StatusError
	if errors.As(err, &status) {
		switch status.Code {
		case http.StatusNotFound:
			return &fault.Input{Problem: fmt.Sprintf("the Hub has no %s", f), Fix: "check the name, letter case included, on the repository's Files page"}
		case http.StatusUnauthorized, http.StatusForbidden:
			return &fault.Input{
				Problem: fmt.Sprintf("the Hub refuses %s (%d): the repository is gated, private, misspelled or not on this mirror", f, status.Code),
				Fix:     "check the name; for a gated or private one, accept its terms and set HF_TOKEN",
			}
		}
	}
	return fmt.Errorf("downloading %s: %w", f, err)
}
