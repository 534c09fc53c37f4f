package hardware

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

const (
	maxFileBytes = 16 << 20 // /proc/cpuinfo of 4,096 threads is under half of this
	maxLineBytes = 200
	maxLinkHops  = 40
)

// tree is the folder that stands for "/"; empty for the live machine. Names
// in it have slashes and no leading one.
type tree string

func (t tree) live() bool { return t == "" }

// resolve follows links as a chroot would, so that none leads out of a
// capture. It tells visit, which may be nil, of each link on the way.
func (t tree) resolve(name string, visit func(name, target string)) string {
	resolved, rest := "/", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(string(t) + next)
		if err != nil {
			resolved = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return "\x00" // names no file
		}
		if visit != nil {
			visit(next[1:], target)
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved[1:]
}

func (t tree) path(name string) string {
	if t.live() {
		return "/" + name
	}
	return filepath.Join(string(t), t.resolve(name, nil))
}

func (t tree) exists(name string) bool {
	_, err := os.Stat(t.path(name))
	return err == nil
}

// open refuses pipes and devices, which could block for ever.
func (t tree) open(name string) (*os.File, error) {
	full := t.path(name)
	info, err := os.Stat(full)
	if err != nil {
		return nil, fileError(name, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fileError(name, errors.New("not a plain file"))
	}
	file, err := openBlocking(full)
	if err != nil {
		return nil, fileError(name, err)
	}
	return file, nil
}

func (t tree) read(name string) ([]byte, error) {
	file, err := t.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return nil, fileError(name, err)
	}
	return raw, nil
}

// text is a file's content, or "" if it has none to give.
func (t tree) text(name string) string {
	raw, _ := t.read(name)
	return string(raw)
}

// line is a file's first line, fit to show.
func (t tree) line(name string) string {
	first, _, _ := strings.Cut(t.text(name), "\n")
	return printable(first)
}

func (t tree) number(name string) (uint64, error) {
	raw, err := t.read(name)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseUint(trim(string(raw)), 10, 64)
	if err != nil {
		return 0, oddError(name, raw)
	}
	return value, nil
}

// pairs reads a file of one key and value a line. The first of a key wins.
func (t tree) pairs(name, separator string) map[string]string {
	return splitPairs(t.text(name), separator)
}

func splitPairs(text, separator string) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, ok := strings.Cut(line, separator)
		if _, seen := pairs[trim(key)]; ok && !seen {
			pairs[trim(key)] = trim(value)
		}
	}
	return pairs
}

// target is where a link points, or "".
func (t tree) target(name string) string {
	target, _ := os.Readlink(filepath.Join(t.path(path.Dir(name)), path.Base(name)))
	return target
}

func (t tree) list(dir string) ([]string, error) {
	full := t.path(dir)
	if info, err := os.Stat(full); err != nil || !info.IsDir() {
		return nil, fileError(dir, fs.ErrNotExist)
	}
	folder, err := openBlocking(full)
	if err != nil {
		return nil, fileError(dir, err)
	}
	defer folder.Close()
	return folder.Readdirnames(-1)
}

// glob lists the names that match, with "temp2" before "temp10".
func (t tree) glob(pattern string) []string {
	matches := []string{""}
	for part := range strings.SplitSeq(pattern, "/") {
		var deeper []string
		for _, dir := range matches {
			deeper = append(deeper, t.matchIn(dir, part)...)
		}
		matches = deeper
	}
	return slices.DeleteFunc(matches, func(name string) bool { return !t.exists(name) })
}

func (t tree) matchIn(dir, pattern string) []string {
	if !strings.ContainsAny(pattern, "*[") {
		return []string{path.Join(dir, pattern)}
	}
	names, _ := t.list(dir)
	slices.SortFunc(names, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	var matches []string
	for _, name := range names {
		if ok, _ := path.Match(pattern, name); ok {
			matches = append(matches, path.Join(dir, name))
		}
	}
	return matches
}

// first is the first name that matches one of the patterns, or "".
func (t tree) first(patterns ...string) string {
	for _, pattern := range patterns {
		if matches := t.glob(pattern); len(matches) > 0 {
			return matches[0]
		}
	}
	return ""
}

// fileError words a failure for people, without the path of the capture.
func fileError(name string, err error) error {
	var pathError *fs.PathError
	if errors.As(err, &pathError) {
		err = pathError.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing", path.Base(name))
	case errors.Is(err, syscall.EPERM): // a file's mode gives EACCES
		return fmt.Errorf("the driver withholds %s, as amdgpu does while the device sleeps", path.Base(name))
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to read %s", path.Base(name))
	}
	return fmt.Errorf("cannot read %s: %w", path.Base(name), err)
}

func oddError(name string, raw []byte) error {
	return fmt.Errorf("%s holds %.24q, which is no possible value", path.Base(name), trim(string(raw)))
}

// trim also drops the NULs that old kernels append.
func trim(text string) string { return strings.Trim(text, " \t\r\n\x00") }

func unquote(text string) string { return printable(strings.Trim(text, `"'`)) }

// printable keeps a capture's bytes from acting on a terminal.
func printable(text string) string {
	text = trim(text)
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, text[:min(len(text), maxLineBytes)])
}
