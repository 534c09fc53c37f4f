package model

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/userfile"
)

const (
	safetensorsSuffix = ".safetensors"
	configName        = "config.json"
	maxJSONBytes      = 100 << 20 // the safetensors format's own limit for a header
)

// describeFolder describes a model in the layout of Transformers, ONNX or OpenVINO.
// Its Files are the folder, the weights in the order of their names, and config.json.
func describeFolder(folder string) (Anatomy, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return Anatomy{}, unreadable(folder, err)
	}
	withSuffix := func(suffixes ...string) []string {
		return lo.FilterMap(entries, func(entry os.DirEntry, _ int) (string, bool) {
			return filepath.Join(folder, entry.Name()), slices.Contains(suffixes, strings.ToLower(filepath.Ext(entry.Name())))
		})
	}
	weights := withSuffix(safetensorsSuffix)
	if len(weights) == 0 {
		if ggufs := withSuffix(ggufSuffix); len(ggufs) > 0 {
			return Anatomy{}, badModel(folder, "is a folder", "name the file in it, such as "+ggufs[0])
		}
		if weights = withSuffix(".bin", ".onnx", ".data", ".pt", ".pth"); len(weights) == 0 {
			return Anatomy{}, badModel(folder, "is a folder without weights", "name a GGUF file or a folder of safetensors")
		}
	}
	m := Anatomy{Model: record.Model{Name: folderName(folder), Files: []record.File{{Path: folder}}}}
	files := slices.Concat(weights, unlistedParts(folder, weights))
	if config := filepath.Join(folder, configName); userfile.Exists(config) {
		files = append(files, config)
	}
	if err := addFiles(&m.Model, files); err != nil {
		return Anatomy{}, err
	}
	tensors, err := readTensors(m.Files)
	if err != nil {
		return Anatomy{}, err
	}
	readConfig(folder).addFacts(&m, tensors)
	return m, nil
}

// folderName is the repository's for a snapshot in the Hugging Face cache.
func folderName(folder string) string {
	parent := filepath.Dir(filepath.Clean(folder))
	if repository, ok := strings.CutPrefix(filepath.Base(filepath.Dir(parent)), "models--"); ok && filepath.Base(parent) == "snapshots" {
		return strings.Replace(repository, "--", "/", 1)
	}
	return filepath.Base(folder)
}

// unlistedParts returns the files that the folder's index needs and the folder lacks.
func unlistedParts(folder string, present []string) []string {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	_ = readJSON(filepath.Join(folder, "model.safetensors.index.json"), &index) // a model in one file has none
	needed := lo.Map(lo.UniqValues(index.Files), func(name string, _ int) string { return filepath.Join(folder, filepath.Base(name)) })
	if !lo.Some(needed, present) {
		return nil // an index left over from the model that this one was made from
	}
	return slices.Sorted(slices.Values(lo.Without(needed, present...)))
}

type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int64  `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

func readTensors(files []record.File) (map[string]tensor, error) {
	tensors := map[string]tensor{}
	for _, file := range files[1:] {
		if !hasSuffix(file.Path, safetensorsSuffix) {
			continue
		}
		listed, err := readSafetensors(file)
		if err != nil {
			return nil, badModel(file.Path, fmt.Sprintf("is a damaged safetensors file (%.200v)", err), fixDamaged)
		}
		// Mistral's repositories hold the weights twice.
		if len(files) <= 3 || !strings.HasPrefix(filepath.Base(file.Path), "consolidated") {
			tensors = lo.Assign(tensors, listed)
		}
	}
	return tensors, nil
}

// readSafetensors reads the header alone: a 64-bit length, then that much JSON.
func readSafetensors(listed record.File) (map[string]tensor, error) {
	file, err := os.Open(listed.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var length int64
	if binary.Read(file, binary.LittleEndian, &length) != nil || length <= 0 || length > min(listed.Bytes, maxJSONBytes) {
		return nil, errors.New("it has no header")
	}
	var entries map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(file, length)).Decode(&entries); err != nil {
		return nil, err
	}
	delete(entries, "__metadata__")
	tensors := make(map[string]tensor, len(entries))
	for name, entry := range entries {
		var t tensor
		if err := json.Unmarshal(entry, &t); err != nil {
			return nil, err
		}
		if t.Offsets[0] < 0 || t.Offsets[0] > t.Offsets[1] || t.Offsets[1] > listed.Bytes-8-length {
			return nil, errors.New("it is cut short")
		}
		tensors[name] = t
	}
	return tensors, nil
}

func readJSON(path string, target any) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errors.New("not a regular file"))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewDecoder(io.LimitReader(file, maxJSONBytes)).Decode(target)
}
