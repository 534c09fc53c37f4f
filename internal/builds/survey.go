package builds

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/download"
	"assay/internal/fault"
	"assay/internal/home"
)

var (
	// engineLibrary matches the libraries that are built with llama.cpp, wherever they are installed.
	engineLibrary = regexp.MustCompile(`^lib(ggml|llama|mtmd).*\.so`)
	lddLine       = regexp.MustCompile(`(?m)^\s*(\S+) => (/.*) \(0x`)
	systemFolder  = regexp.MustCompile(`^(/usr)?/lib(32|64)?(/|$)`)
	versionLine   = regexp.MustCompile(`version: ([1-9]\d*) \((\w+)\)`)
	scriptWord    = regexp.MustCompile(`"[^"\n]*/[^"\n]*"|'[^'\n]*/[^'\n]*'|[^\s"'();=,]+`)
)

// Survey finds and hashes the files of a program as it is now. It copies nothing.
func Survey(ctx context.Context, program string) (Build, error) {
	resolved, err := filepath.EvalSymlinks(program)
	if err != nil {
		return Build{}, &fault.Input{
			File:    program,
			Problem: "there is no such program",
			Fix:     "build it, or correct the path",
		}
	}
	build := Build{Program: program, From: program, Files: []File{{Name: filepath.Base(program), Path: resolved}}}
	text, err := head(resolved)
	switch {
	case err != nil:
	case bytes.HasPrefix(text, []byte("#!")):
		build.Script = true
		err = build.addNamedFiles(ctx, string(text))
	case bytes.HasPrefix(text, []byte(elf.ELFMAG)):
		err = build.addLibraries(ctx)
	}
	if err != nil {
		return Build{}, err
	}
	id := sha256.New()
	for i := range build.Files {
		file := &build.Files[i]
		if file.SHA256, file.Bytes, err = copyAndHash(ctx, io.Discard, file.Path); err != nil {
			return Build{}, err
		}
	}
	for _, file := range slices.Concat(build.Files, build.Outside) {
		fmt.Fprintln(id, file.SHA256)
	}
	build.ID = fmt.Sprintf("%.8x", id.Sum(nil))
	return build, nil
}

func head(path string) ([]byte, error) {
	const longestScript = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, longestScript))
}

func copyAndHash(ctx context.Context, to io.Writer, path string) (sha string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(to, hash), download.Reader(ctx, file, nil))
	return fmt.Sprintf("%x", hash.Sum(nil)), size, err
}

func (b *Build) add(name, path string) {
	if !slices.ContainsFunc(b.Files, func(file File) bool { return file.Name == name }) {
		b.Files = append(b.Files, File{Name: name, Path: path})
	}
}

// addLibraries asks the loader what the program needs, and what the backends need that ggml finds beside it.
func (b *Build) addLibraries(ctx context.Context) error {
	folder := filepath.Dir(b.Files[0].Path)
	beside, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range beside {
		if backend, _ := filepath.Match("libggml-*.so", entry.Name()); backend {
			b.add(entry.Name(), filepath.Join(folder, entry.Name()))
		}
	}
	tree := buildTree(folder)
	for _, file := range slices.Clone(b.Files) {
		if len(dynamic(file.Path, elf.DT_NEEDED)) == 0 {
			continue
		}
		listing, err := exec.CommandContext(ctx, "ldd", file.Path).Output()
		if err != nil {
			return fmt.Errorf("listing the libraries of %s with ldd: %w", file.Path, err)
		}
		for _, line := range lddLine.FindAllStringSubmatch(string(listing), -1) {
			name, path := filepath.Base(line[1]), filepath.Clean(line[2])
			switch {
			case engineLibrary.MatchString(name) || strings.HasPrefix(path, tree+"/"):
				b.add(name, path)
			case !systemFolder.MatchString(path):
				b.toolkits = lo.Union(b.toolkits, []string{filepath.Dir(path)})
			}
		}
	}
	return nil
}

// buildTree is the CMake build that a folder lies in, else the folder itself.
func buildTree(folder string) string {
	for _, above := range []string{"..", "../.."} {
		if _, err := os.Stat(filepath.Join(folder, above, "CMakeCache.txt")); err == nil {
			return filepath.Join(folder, above)
		}
	}
	return folder
}

// dynamic reads an entry of a file's dynamic section. A script or a static program has none.
func dynamic(path string, tag elf.DynTag) []string {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	values, _ := file.DynString(tag)
	return values
}

// addNamedFiles takes the files beside a script that it names, and notes the programs that it starts by path.
func (b *Build) addNamedFiles(ctx context.Context, script string) error {
	folder := filepath.Dir(b.Files[0].Path)
	_, body, _ := strings.Cut(script, "\n")
	for _, word := range lo.Uniq(scriptWord.FindAllString(body, -1)) {
		path := home.Expand(strings.NewReplacer("$HOME", "~", "${HOME}", "~").Replace(strings.Trim(word, `"'`)))
		_, notProgram := exec.LookPath(path)
		beside := filepath.Join(folder, filepath.Base(path))
		switch {
		case filepath.IsAbs(path) && notProgram == nil:
			if err := b.addOutside(ctx, path); err != nil {
				return err
			}
		case filepath.IsAbs(path) && isFile(path), slices.Contains([]string{".gguf", ".log"}, filepath.Ext(path)):
		case isFile(beside):
			b.add(filepath.Base(path), beside)
		}
	}
	if slices.ContainsFunc(b.Files, func(file File) bool { return len(dynamic(file.Path, elf.DT_NEEDED)) > 0 }) {
		return b.addLibraries(ctx)
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (b *Build) addOutside(ctx context.Context, program string) (err error) {
	resolved, _ := filepath.EvalSymlinks(program) // it has just been found
	if filepath.Dir(resolved) == "/usr/bin" && !strings.HasPrefix(filepath.Base(resolved), "llama") {
		return nil // such as env or numactl, whose updates change no engine
	}
	started := Build{Files: []File{{Name: filepath.Base(program), Path: resolved}}}
	if err := started.addLibraries(ctx); err != nil {
		return err
	}
	for _, file := range started.Files {
		if file.SHA256, file.Bytes, err = copyAndHash(ctx, io.Discard, file.Path); err != nil {
			return err
		}
		b.Outside = append(b.Outside, file)
	}
	return nil
}

// AskVersion returns llama.cpp's version as its server gives it, such as b9222-9a532ae; "" for another program.
func (b Build) AskVersion(ctx context.Context) string {
	if b.Script || !strings.HasPrefix(b.Files[0].Name, "llama") {
		return "" // it might take the flag for an order to serve
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	said, _ := exec.CommandContext(ctx, b.Program, "--version").CombinedOutput()
	if match := versionLine.FindSubmatch(said); match != nil {
		return fmt.Sprintf("b%s-%s", match[1], match[2])
	}
	return ""
}

// CheckOutside refuses a kept script if what it starts has changed since.
func (b Build) CheckOutside(ctx context.Context) error {
	for _, file := range b.Outside {
		if now, _, err := copyAndHash(ctx, io.Discard, file.Path); err != nil || now != file.SHA256 {
			return &fault.Input{
				Problem: fmt.Sprintf(
					"the kept script %s needs %s, which has changed since",
					b.Files[0].Name,
					file.Path,
				),
				Fix: "keep the engine's own program, and give the script's settings as args and env",
			}
		}
	}
	return nil
}
