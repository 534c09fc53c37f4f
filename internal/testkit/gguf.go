package testkit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// GGUF is a model file to write.
type GGUF struct {
	// Metadata values are uint16, uint32, int32, float32, bool or string, or
	// slices of int32, float32 or string.
	Metadata map[string]any
	Tensors  []Tensor
}

// Tensor is one tensor of a GGUF.
type Tensor struct {
	Name  string
	Shape []uint64 // the contiguous dimension first
	Type  uint32   // ggml's number for the element type; 0 is F32
	Data  []byte
}

const ggufAlignment = 32

// Bytes returns the file, in version 3 of the format.
func (g GGUF) Bytes() []byte {
	var file, data encoder
	file.WriteString("GGUF")
	file.put(uint32(3), uint64(len(g.Tensors)), uint64(len(g.Metadata)))
	for _, key := range slices.Sorted(maps.Keys(g.Metadata)) {
		file.put(key)
		file.putTyped(g.Metadata[key])
	}
	for _, tensor := range g.Tensors {
		file.put(tensor.Name, uint32(len(tensor.Shape)), tensor.Shape, tensor.Type, uint64(data.Len()))
		data.Write(tensor.Data)
		data.align()
	}
	file.align()
	return append(file.Bytes(), data.Bytes()...)
}

type encoder struct{ bytes.Buffer }

func (e *encoder) align() { e.Write(make([]byte, -e.Len()&(ggufAlignment-1))) }

func (e *encoder) put(values ...any) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			e.put(uint64(len(value)), []byte(value))
		case []string:
			for _, text := range value {
				e.put(text)
			}
		default:
			if err := binary.Write(e, binary.LittleEndian, value); err != nil {
				panic(err)
			}
		}
	}
}

func (e *encoder) putTyped(value any) {
	const uint16Type, uint32Type, int32Type, float32Type, boolType, stringType, arrayType uint32 = 2, 4, 5, 6, 7, 8, 9
	switch value := value.(type) {
	case uint16:
		e.put(uint16Type)
	case uint32:
		e.put(uint32Type)
	case int32:
		e.put(int32Type)
	case float32:
		e.put(float32Type)
	case bool:
		e.put(boolType)
	case string:
		e.put(stringType)
	case []int32:
		e.put(arrayType, int32Type, uint64(len(value)))
	case []float32:
		e.put(arrayType, float32Type, uint64(len(value)))
	case []string:
		e.put(arrayType, stringType, uint64(len(value)))
	default:
		panic(fmt.Sprintf("no GGUF type for %T", value))
	}
	e.put(value)
}
