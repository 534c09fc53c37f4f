package record

import (
	"path"
	"slices"
	"strings"
)

// Checkout is the git checkout in which an engine was built, as it stood at the launch.
type Checkout struct {
	Commit string `json:"commit"`
	// DiffSHA256 identifies the uncommitted changes to tracked files; empty if there are none.
	DiffSHA256 string `json:"diff_sha256,omitempty"`
	// Stale says that the checkout has changed since the engine was built.
	Stale bool `json:"stale,omitempty"`
}

// String is the short commit, and the diff's hash after a plus.
func (c *Checkout) String() string {
	if c == nil {
		return ""
	}
	text := c.Commit[:min(len(c.Commit), 9)]
	if c.DiffSHA256 != "" {
		text += " + diff " + c.DiffSHA256[:min(len(c.DiffSHA256), 7)]
	}
	return text
}

// Attachment is a text file that a recipe keeps with its results.
type Attachment struct {
	Name string `json:"name"` // without its folder
	Text string `json:"text"`
	// Argument is the file's path as an engine's flag gives it; empty for one that the recipe only attaches.
	Argument string `json:"argument,omitempty"`
}

// OwnFiles lists the program and the libraries that were built with it, without drivers and toolkits.
func (e Engine) OwnFiles() []File {
	files := []File{e.Binary}
	for _, library := range e.Libraries {
		named := func(prefix string) bool { return strings.HasPrefix(path.Base(library.Path), prefix) }
		beside := path.Dir(library.Path) == path.Dir(e.Binary.Path)
		if beside || slices.ContainsFunc([]string{"libggml", "libllama", "libmtmd"}, named) {
			files = append(files, library)
		}
	}
	return files
}
