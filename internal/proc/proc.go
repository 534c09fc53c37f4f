// Package proc reads what Linux shows of other processes in /proc. Elsewhere,
// and for a process that is gone or is another user's, it finds nothing.
package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ID is a process id.
type ID int

func (id ID) path(parts ...string) string {
	return filepath.Join(append([]string{"/proc", strconv.Itoa(int(id))}, parts...)...)
}

func (id ID) read(name string) string {
	raw, _ := os.ReadFile(id.path(name)) // unreadable counts as empty
	return string(raw)
}

// stat returns a field of proc_pid_stat(5), by its number there.
func (id ID) stat(field int) string { return statField(id.read("stat"), field) }

func statField(text string, field int) string {
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]) // the name may hold spaces
	if field-3 >= len(fields) {
		return ""
	}
	return fields[field-3]
}

// Alive reports whether the process still runs. A zombie does not.
func (id ID) Alive() bool { return !slices.Contains([]string{"", "Z", "X"}, id.stat(3)) }

// Working reports whether any of the process's threads is running, or ready to.
func (id ID) Working() bool {
	return slices.ContainsFunc(names(id.path("task")), func(thread string) bool {
		return statField(id.read("task/"+thread+"/stat"), 3) == "R"
	})
}

// CPUTime is what all of the process's threads have used, in the kernel's steps of 10 ms.
func (id ID) CPUTime() time.Duration {
	const user, system, tick = 14, 15, 10 * time.Millisecond
	text := id.read("stat")
	var own, kernel time.Duration
	_, _ = fmt.Sscan(statField(text, user)+" "+statField(text, system), &own, &kernel) // unreadable counts as 0
	return (own + kernel) * tick
}

// Birth tells this process from any other that had or will have its id.
func (id ID) Birth() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // the start time alone still serves
	return fmt.Sprint(strings.TrimSpace(string(boot)), id, " ", id.stat(22))
}

// Name is the short name of the program.
func (id ID) Name() string { return strings.TrimSpace(id.read("comm")) }

// Executable is the path of the program, as the process sees it.
func (id ID) Executable() string {
	path, _ := os.Readlink(id.path("exe"))
	return strings.TrimSuffix(path, deleted)
}

// Image opens the program that runs, even if its file was replaced since.
func (id ID) Image() string { return id.path("exe") }

// Args is the command line.
func (id ID) Args() []string { return splitNul(id.read("cmdline")) }

// Env is the environment with which the program started.
func (id ID) Env() map[string]string {
	env := map[string]string{}
	for _, entry := range splitNul(id.read("environ")) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}

func splitNul(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimRight(text, "\x00"), "\x00")
}

const deleted = " (deleted)"

// Mapped lists the files in the process's memory. The value is false for a
// file that has been removed or replaced since.
func (id ID) Mapped() map[string]bool {
	files := map[string]bool{}
	for line := range strings.Lines(id.read("maps")) {
		if start := strings.IndexByte(line, '/'); start >= 0 {
			path, gone := strings.CutSuffix(strings.TrimSuffix(line[start:], "\n"), deleted)
			files[path] = !gone
		}
	}
	return files
}

// Resolve returns a path by which we can open the file that the process calls
// path, from its folder and perhaps inside a container; or "".
func (id ID) Resolve(path string) string {
	if !filepath.IsAbs(path) {
		cwd, err := os.Readlink(id.path("cwd"))
		if err != nil {
			return ""
		}
		path = filepath.Join(cwd, path)
	}
	inside := id.path("root", path)
	theirs, err := os.Stat(inside)
	if err != nil {
		return ""
	}
	if ours, err := os.Stat(path); err == nil && os.SameFile(ours, theirs) {
		return path
	}
	return inside
}

// Descendants lists the children of a process, then their children, and so on.
func (id ID) Descendants() []ID {
	children := ID.children
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		children = childrenByScan() // the kernel lacks CONFIG_PROC_CHILDREN
	}
	found := children(id)
	for i := 0; i < len(found); i++ {
		for _, child := range children(found[i]) {
			if !slices.Contains(found, child) {
				found = append(found, child)
			}
		}
	}
	return found
}

func (id ID) children() []ID {
	var children []ID
	for _, thread := range names(id.path("task")) {
		children = append(children, parseIDs(strings.Fields(id.read("task/"+thread+"/children")))...)
	}
	return children
}

func childrenByScan() func(ID) []ID {
	byParent := map[string][]ID{}
	for _, id := range All() {
		parent := id.stat(4)
		byParent[parent] = append(byParent[parent], id)
	}
	return func(id ID) []ID { return byParent[strconv.Itoa(int(id))] }
}

// All lists every process.
func All() []ID {
	all := parseIDs(names("/proc"))
	slices.Sort(all)
	return all
}

func parseIDs(words []string) []ID {
	var ids []ID
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			ids = append(ids, ID(n))
		}
	}
	return ids
}

func names(folder string) []string {
	entries, _ := os.ReadDir(folder) // unreadable counts as empty
	list := make([]string, len(entries))
	for i, entry := range entries {
		list[i] = entry.Name()
	}
	return list
}

// Memory returns a field of proc_pid_status(5), such as VmHWM, in bytes.
func (id ID) Memory(field string) int64 {
	_, rest, _ := strings.Cut(id.read("status"), field+":")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes) // unreadable counts as 0
	return kibibytes << 10
}
