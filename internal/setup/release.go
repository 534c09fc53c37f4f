package setup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/download"
)

// Variables so that tests can serve a release of their own.
var (
	releaseFiles = "https://github.com/ggml-org/llama.cpp/releases/download/"
	releaseFacts = "https://api.github.com/repos/ggml-org/llama.cpp/releases/"
)

// releaseAsset names llama.cpp's archive for this machine, as its release workflow does.
func releaseAsset(release int) (string, bool) {
	system := map[string]string{"linux": "ubuntu", "darwin": "macos"}[runtime.GOOS]
	processor := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	if system == "ubuntu" && anyMatch("/dev/dri/renderD*") && anyMatch("/usr/share/vulkan/icd.d/*.json") {
		system += "-vulkan" // it holds the CPU backends too
	}
	return fmt.Sprintf("llama-b%d-bin-%s-%s.tar.gz", release, system, processor), system != "" && processor != ""
}

func anyMatch(pattern string) bool {
	matches, _ := filepath.Glob(pattern)
	return len(matches) > 0
}

func releaseMethod() method {
	return method{
		description: "llama.cpp's own release from GitHub",
		// Nearly every commit has a release, numbered by their count, so the newest stands for all.
		releases: func(ctx context.Context) ([]int, error) {
			newest, err := published(ctx, "latest")
			return lo.RangeFrom(1, number(newest.Tag)), err
		},
		install: func(ctx context.Context, release int, folder string, log io.Writer) (string, error) {
			asset, _ := releaseAsset(release)
			archive := download.File{
				URL: releaseFiles + name(release) + "/" + asset, Path: filepath.Join(filepath.Dir(folder), asset),
				SHA256: publishedHash(ctx, release, asset),
			}
			if archive.SHA256 == "" {
				fmt.Fprintln(log, "GitHub gave no SHA-256 for it; only the archive's own checksum is checked.")
			}
			if _, err := archive.Fetch(ctx); err != nil {
				return "", fmt.Errorf("downloading %s: %w", archive.URL, err)
			}
			defer func() { _ = os.Remove(archive.Path) }()
			return unpack(archive.Path, folder)
		},
	}
}

// publication is a release as GitHub's API, which has a low rate limit, describes it.
type publication struct {
	Tag    string `json:"tag_name"`
	Assets []struct{ Name, Digest string }
}

func published(ctx context.Context, which string) (release publication, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, releaseFacts+which, nil)
	if err != nil {
		return release, err
	}
	response, err := download.Client.Do(request)
	if err != nil {
		return release, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return release, fmt.Errorf("GitHub did not say which release is the newest (%s); name one", response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(&release)
	return release, err
}

// publishedHash is "" when GitHub gives none.
func publishedHash(ctx context.Context, release int, asset string) string {
	described, _ := published(ctx, "tags/"+name(release))
	for _, listed := range described.Assets {
		if sha, ok := strings.CutPrefix(listed.Digest, "sha256:"); ok && listed.Name == asset {
			return sha
		}
	}
	return ""
}

// unpack replaces folder with the archive's content, and returns the path of llama-server.
func unpack(archive, folder string) (string, error) {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o700)); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	defer root.Close()
	file, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer file.Close()
	server, err := extractAll(root, file)
	if err != nil {
		return "", fmt.Errorf("unpacking %s: %w", filepath.Base(archive), err)
	}
	return filepath.Join(folder, server), nil
}

func extractAll(root *os.Root, archive io.Reader) (server string, err error) {
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return "", err
	}
	entries := tar.NewReader(plain)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = extract(root, entry, entries)
		}
		if err != nil {
			return "", err
		}
		if path.Base(entry.Name) == program {
			server = entry.Name
		}
	}
	if server == "" {
		return "", errors.New("it holds no " + program)
	}
	_, err = io.Copy(io.Discard, plain) // gzip checks its sum at the very end
	return server, err
}

func extract(root *os.Root, entry *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(entry.Name), 0o755); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(entry.Linkname, entry.Name)
	case tar.TypeLink:
		return root.Link(entry.Linkname, entry.Name)
	case tar.TypeReg:
		file, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, entry.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return nil
}
