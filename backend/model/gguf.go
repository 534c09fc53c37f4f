package model

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	gguf "github.com/gpustack/gguf-parser-go"

	"assay/backend/record"
)

const (
	maxShards        = 2000
	maxLayers        = 10_000
	maxMetadataBytes = 64 << 20 // without the vocabulary, which is skipped

	cutShort = "is cut short: its header lists more weights than it holds"
)

var shardSuffix = regexp.MustCompile(`-\d{5}-of-(\d{5})\.gguf$`)

// shards returns the names of all the files of a model, given one of them.
func shards(name string) []string {
	if match := shardSuffix.FindStringSubmatch(name); match != nil {
		if count, _ := strconv.Atoi(match[1]); count <= maxShards && gguf.IsShardGGUFFilename(name) {
			return gguf.CompleteShardGGUFFilename(name)
		}
	}
	return []string{name}
}

// FirstShard returns the file by which a model is loaded, given any of its files.
func FirstShard(name string) string { return shards(name)[0] }

// IsProjector says that a GGUF file holds a model's encoder of images or sound.
func IsProjector(m record.Model) bool { return m.Architecture == "clip" }

// descriptions holds a description by path. A large vocabulary is slow
// to skip, and the editor asks at each key.
var descriptions sync.Map

type description struct {
	stamps string // of the files when they were read
	model  Anatomy
}

func describeGGUF(path string) (m Anatomy, err error) {
	var stamps string
	for _, shard := range shards(path) {
		if info, err := os.Stat(shard); err == nil {
			stamps += stamp(info)
		}
	}
	if known, ok := descriptions.Load(path); ok && known.(description).stamps == stamps {
		m = known.(description).model
	} else if m, err = readGGUF(path); m.Bytes >= minCachedBytes {
		descriptions.Store(path, description{stamps, m})
	}
	m.Files = slices.Clone(m.Files) // the caller adds hashes
	return m, err
}

func readGGUF(path string) (Anatomy, error) {
	name := shardSuffix.ReplaceAllString(filepath.Base(path), "")
	m := Anatomy{Model: record.Model{Name: strings.TrimSuffix(name, ggufSuffix)}}
	if err := addFiles(&m.Model, shards(path)); err != nil {
		return Anatomy{}, err
	}
	h, err := readHeader(m.Files[0].Path)
	switch {
	case err != nil && strings.Contains(err.Error(), "type is currently unsupported"):
		// Forks of llama.cpp add tensor types. Their models are measured too, with fewer facts.
		m.Quantization = nameLabel(m.Name)
		return m, nil
	case err != nil && strings.Contains(err.Error(), "tensor data needs"):
		return Anatomy{}, badModel(path, cutShort, fixDamaged)
	case err != nil:
		return Anatomy{}, badModel(path, fmt.Sprintf("is a damaged GGUF file (%.200v)", err), fixDamaged)
	}
	if err := h.checkWhole(m.Files); err != nil {
		return Anatomy{}, err
	}
	m.Quantization = h.quantization(m.Name)
	if strings.HasPrefix(m.Name, "sha256-") { // one of Ollama's blobs
		m.Name = cmp.Or(h.text("general.name"), m.Name)
	}
	m.Architecture = h.architecture
	m.Parameters = int64(h.ModelParameters)
	m.Layers = int(min(h.number("block_count", 0), maxLayers))
	m.ContextTokens = int(h.number("context_length", 0))
	m.ActiveBytes = h.activeBytes()
	m.ExpertBytes, m.Drafts, m.cache = h.expertBytes(), h.drafts(), h.cache(m.Files[0].Path)
	if entry, _ := h.Header.MetadataKV.Get("general.sampling.temp"); entry.ValueType == gguf.GGUFMetadataValueTypeFloat32 {
		m.Temperature = new(entry.ValueFloat32())
	}
	m.KVBytesPerToken = m.cache.bytesPerToken()
	return m, nil
}

// header is the metadata and the tensor list of all shards.
type header struct {
	*gguf.GGUFFile
	architecture string
}

func readHeader(path string) (h header, err error) {
	defer func() {
		// The parser panics on sizes that overflow.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	h.GGUFFile, err = gguf.ParseGGUFFile(path, gguf.UseMMap(), gguf.SkipLargeMetadata(), gguf.UseMetadataReadBudget(maxMetadataBytes))
	if err != nil {
		return header{}, err
	}
	h.TensorInfos.Bytes() // overflows here, if anywhere
	h.architecture = h.text("general.architecture")
	return h, nil
}

// checkWhole finds a shard that is cut short, or that was renamed away from the others.
func (h header) checkWhole(files []record.File) error {
	if count := h.numberAt("split.count", 0); count > 1 && int(count) != len(files) {
		return badModel(files[0].Path, fmt.Sprintf("is one of %d shards, but its name does not lead to the others", count),
			fmt.Sprintf("keep them in one folder, named NAME-00001-of-%05d.gguf and so on", count))
	}
	// The tensors are listed in the order of the shards, each from its own offset 0.
	shard := -1
	for _, tensor := range h.TensorInfos {
		if tensor.Bytes() == 0 {
			continue
		}
		if shard < 0 || tensor.Offset == 0 && len(files) > 1 {
			shard++
			if shard == 0 && len(files) > 1 && h.SplitModelSizes[0] == 0 {
				shard++ // the first shard may hold the metadata alone
			}
		}
		shard = min(shard, len(files)-1)
		held := uint64(max(0, files[shard].Bytes-h.SplitTensorDataStartOffsets[shard]))
		if tensor.Offset > held || tensor.Bytes() > held-tensor.Offset {
			return badModel(files[shard].Path, cutShort, fixDamaged)
		}
	}
	return nil
}

func (h header) text(key string) string {
	entry, _ := h.Header.MetadataKV.Get(key)
	text, _ := entry.Value.(string)
	return text
}

// number returns a layer's value of one of the architecture's keys, or 0.
func (h header) number(key string, layer int) int64 { return h.numberAt(h.architecture+"."+key, layer) }

// skippedList reads a list of 32-bit numbers that the parser passed over with the vocabulary. It is nil if there is none.
func (h header) skippedList(path, key string) ([]uint32, error) {
	const typeAndLength = 12
	entry, _ := h.Header.MetadataKV.Get(h.architecture + "." + key)
	list, isList := entry.Value.(gguf.GGUFMetadataKVArrayValue)
	if !isList {
		return nil, nil
	}
	if list.Len > maxLayers || list.Size != 4*int64(list.Len) {
		return nil, fmt.Errorf("%s is no list of one number a layer", key)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	numbers := make([]uint32, list.Len)
	return numbers, binary.Read(io.NewSectionReader(file, list.StartOffset+typeAndLength, list.Size), binary.LittleEndian, numbers)
}

func (h header) numberAt(key string, index int) int64 {
	entry, ok := h.Header.MetadataKV.Get(key)
	if !ok {
		return 0
	}
	if list, isList := entry.Value.(gguf.GGUFMetadataKVArrayValue); isList {
		if index >= len(list.Array) {
			return 0
		}
		entry = gguf.GGUFMetadataKV{ValueType: list.Type, Value: list.Array[index]}
	}
	if yes, _ := entry.Value.(bool); yes {
		return 1
	}
	if !entry.ValueType.IsNumeric() {
		return 0
	}
	// No count in a real header is near the upper bound; it keeps their products from overflowing.
	return min(max(gguf.ValueNumeric[int64](entry), 0), 1<<24)
}
