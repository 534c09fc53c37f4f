package suite

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/suggest"
	"assay/internal/userfile"
)

// readFolder takes each text file as a prompt and its folder as its workload.
// What lies under a folder named held-out is held out.
func (c *collector) readFolder() {
	root, budget := c.suite.Path, int64(MaxBytes)
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && (strings.HasPrefix(path.Base(name), ".") || path.Base(name) == "__MACOSX")
		switch {
		case err != nil:
			return err
		case c.full():
			return fs.SkipAll
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !isPromptFile(name):
			return nil
		}
		if budget -= c.addFile(name); budget < 0 {
			return errors.New("the folder holds more than the limit of 64 MiB of prompts")
		}
		return nil
	})
	if err != nil {
		c.report(c.line(0), err)
	} else if len(c.suite.Prompts) == 0 && len(c.problems) == 0 {
		c.fail(c.line(0), "the folder has no .txt, .md or .prompt file", "put one prompt in each such file, or name a suite's file in place of its folder")
	}
}

func isPromptFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	stem := strings.TrimSuffix(base, path.Ext(base))
	return slices.Contains([]string{".txt", ".md", ".prompt"}, path.Ext(base)) && stem != "readme"
}

// addFile returns the bytes that it read.
func (c *collector) addFile(name string) int64 {
	stem := strings.TrimSuffix(name, path.Ext(name))
	at := place{file: filepath.Join(c.suite.Path, name)}
	text, err := userfile.ReadText(at.file, MaxBytes)
	if err != nil {
		c.report(at, err)
		return 0
	}
	if strings.TrimSpace(text) == "" {
		c.fail(at, "the file is empty", "write a prompt in it, or remove it")
		return 0
	}
	raw := map[string]any{keyID: stem, keyPrompt: strings.TrimSpace(text)}
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if suggest.Fold(folder) == suggest.Fold(keyHeldOut) {
			raw[keyHeldOut] = true
		} else if folder != "." {
			raw[keyWorkload] = folder
		}
	}
	var answer string
	if answerFile := filepath.Join(c.suite.Path, stem+".expected"); userfile.Exists(answerFile) {
		if answer, err = userfile.ReadText(answerFile, MaxBytes); err != nil {
			c.report(at, err)
		}
		raw[keyExpect] = strings.TrimSpace(answer)
	}
	c.add(at, raw)
	return int64(len(text) + len(answer))
}
