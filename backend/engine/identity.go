package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/proc"
	"assay/internal/secret"
	"assay/internal/userfile"
)

var (
	// backendLibrary matches the libraries that compute, or drive a device.
	backendLibrary = regexp.MustCompile(`^lib(ggml|llama|mtmd|cuda|cublas|cudnn|nccl|amdhip|hipblas|rocblas|hsa-runtime|` +
		`sycl|ze_|ur_adapter|igc|mkl|dnnl|openblas|blis|vulkan|torch|xrt|onnxruntime|.*npu).*\.so`)
	interpreter = regexp.MustCompile(`^(python|pypy|node|bun|deno|ruby|perl|java)[\d.]*$`)
	// forwarders listen for an engine that runs in another network namespace.
	forwarders = []string{"docker-proxy", "rootlessport", "rootlesskit", "slirp4netns", "pasta", "pasta.avx2", "conmon", "socat", "nginx"}
)

// Identify describes the engine, and the model as the server names it. Call it
// after the warm-up, when the engine has loaded all that it needs.
func (s *Server) Identify(ctx context.Context) (record.Engine, record.Model) {
	spec := s.api.Launch.Spec
	engine := record.Engine{
		Kind: spec.Kind, Version: s.api.Facts.Version, Options: maskOptions(spec.Options),
		Attached: s.process == nil, Remote: s.remote(), RejectedFields: s.RejectedFields(),
		ContextTokens: s.api.Facts.ContextTokens, CacheBlock: s.api.Facts.CacheBlock,
	}
	main := s.mainProcess()
	if engine.Attached {
		engine.URL = s.api.String()
		engine.Process = digest(engine.URL)
		if s.listener != 0 {
			engine.Process = digest(cmp.Or(main, s.listener).Birth())
		}
	}
	if main != 0 {
		s.identifyFiles(ctx, main, &engine)
	} else {
		engine.Unknown = append(engine.Unknown, "the engine's binary and libraries: "+s.whyHidden())
	}
	s.identifySettings(ctx, main, &engine)

	model := s.identifyModel(main)
	if len(model.Files) == 0 && (engine.Attached || s.api.Launch.ModelPath == "") {
		engine.Unknown = append(engine.Unknown, "the model file: the server names none that can be read here")
	}
	// A wrapper, or a server that was already running, may have another model than the recipe.
	if len(model.Files) > 0 && s.api.Launch.ModelPath != "" && s.kind.Models != adapter.StoreNames && !userfile.Same(model.Files[0].Path, s.api.Launch.ModelPath) {
		engine.Unknown = append(engine.Unknown, "the model file: the server loaded "+s.api.Facts.ModelPath+", not the recipe's")
	}
	return engine, model
}

func (s *Server) remote() bool {
	if s.process != nil {
		return IsRemote(s.api.Launch.Spec) || slices.Contains(tunnels, s.listener.Name())
	}
	_, local := localAddress(s.api.Root)
	return !local || slices.Contains(tunnels, s.listener.Name())
}

func (s *Server) whyHidden() string {
	switch {
	case s.remote():
		return "it runs on another host"
	case s.listener == 0:
		return "its process is another user's, or inside a container"
	}
	return "its port belongs to " + s.listener.Name() + ", which is not the engine itself"
}

// mainProcess finds the engine behind any wrapper, or returns 0. That is the
// process that listens, unless it only passes requests on.
func (s *Server) mainProcess() proc.ID {
	if s.remote() {
		return 0
	}
	for _, id := range s.processes() {
		if id.Executable() != "" && s.kind.Runs(&s.api, s.describe(id)) {
			return id
		}
	}
	return 0
}

func (s *Server) describe(id proc.ID) adapter.Process {
	name := filepath.Base(id.Executable())
	return adapter.Process{
		ID: id, Interpreter: interpreter.MatchString(name), Serves: id == s.listener && !slices.Contains(forwarders, name),
	}
}

// libraries returns the backend libraries in a process, and whether each is still the file at its path.
func (s *Server) libraries(id proc.ID) map[string]bool {
	mapped := id.Mapped()
	maps.DeleteFunc(mapped, func(path string, _ bool) bool {
		// An engine written in Python has its kernels in modules of its own package.
		kernels := strings.Contains(path, "/"+string(s.kind.Kind)) && strings.HasSuffix(path, ".abi3.so")
		return !kernels && !backendLibrary.MatchString(filepath.Base(path))
	})
	return mapped
}

func (s *Server) identifyFiles(ctx context.Context, main proc.ID, engine *record.Engine) {
	add := func(path, readable string) record.File {
		file, err := s.hash(ctx, readable)
		if err != nil {
			engine.Unknown = append(engine.Unknown, "the hash of "+path+": it was replaced since the engine started, or cannot be read")
		}
		file.Path = path
		return file
	}
	engine.Binary = add(main.Executable(), image(main))
	if path := script(main); path != "" {
		engine.Libraries = append(engine.Libraries, engine.Binary)
		engine.Binary = add(path, main.Resolve(path))
	}

	readable := map[string]string{}
	for _, id := range append([]proc.ID{main}, main.Descendants()...) {
		if int(id) == s.api.Facts.Worker {
			readable[id.Executable()] = image(id)
		}
		for path, current := range s.libraries(id) {
			if readable[path] = ""; current {
				readable[path] = id.Resolve(path)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(readable)) {
		engine.Libraries = append(engine.Libraries, add(path, readable[path]))
	}
}

// image is a path to the program that runs. Its own is better for the hash
// cache, but after a rebuild it holds another program.
func image(id proc.ID) string {
	if path := id.Resolve(id.Executable()); userfile.Same(path, id.Image()) {
		return path
	}
	return id.Image()
}

// script is the file that an interpreter runs, or "".
func script(id proc.ID) string {
	args := id.Args()
	if len(args) == 0 || !interpreter.MatchString(filepath.Base(id.Executable())) {
		return ""
	}
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") {
			if info, err := os.Stat(id.Resolve(arg)); err == nil && info.Mode().IsRegular() {
				return arg
			}
			break
		}
	}
	return ""
}

func (s *Server) identifyModel(main proc.ID) record.Model {
	model := s.api.Facts.Model
	model.Name = s.api.Launch.Spec.Model
	path := s.api.Facts.ModelPath
	// Ollama's path names its content, even where we may not read it.
	if hash, ok := strings.CutPrefix(filepath.Base(path), "sha256-"); ok && len(hash) == 2*sha256.Size {
		model.SHA256 = hash
	}
	if path != "" && main != 0 {
		if readable := main.Resolve(path); readable != "" {
			model.Files = []record.File{{Path: readable}}
		}
	}
	return model
}

func (s *Server) hash(ctx context.Context, path string) (record.File, error) {
	if path == "" || strings.HasPrefix(path, "/proc/") { // such a path is no key for a cache
		return hashFile(ctx, path)
	}
	return s.api.Launch.Hash(ctx, path)
}

func hashFile(_ context.Context, path string) (record.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return record.File{}, err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return record.File{}, err
	}
	return record.File{Path: path, SHA256: hex.EncodeToString(sum.Sum(nil)), Bytes: size}, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func maskOptions(options map[string]any) map[string]any {
	masked := maps.Clone(options)
	for name, value := range masked {
		switch value := value.(type) {
		case string:
			masked[name] = secret.MaskEnv(map[string]string{name: value})[name]
		case map[string]any:
			masked[name] = maskOptions(value)
		}
	}
	return masked
}
