package adapter

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// fillsDepths says that a workload's requests build on a context that an earlier one filled.
func fillsDepths(w record.Workload) bool { return w.Lane == record.Depth }

// rewinds says that a workload goes back to a depth that it has filled.
func rewinds(w record.Workload) bool {
	return fillsDepths(w) && slices.ContainsFunc(w.Depths, func(depth int) bool { return depth > 0 })
}

// wholeCharacters is a grammar that allows any text. Some builds of llama-server fail
// a request whose answer is not UTF-8, as one that is forced to go on can be.
const wholeCharacters = `root ::= .+`

// atDepth gives a request what the depth lane needs: the cache, a length that
// is held, and the prompt as tokens where the call has them.
func atDepth(s *Server, call Call, chat *Chat) {
	if !fillsDepths(s.Launch.Workload) {
		return
	}
	if _, asked := chat.Fields["cache_prompt"]; asked {
		chat.Fields["cache_prompt"] = !call.Cold
	}
	if !call.Natural {
		chat.Fields["ignore_eos"] = true
	}
	if call.Tokens != nil {
		delete(chat.Fields, "messages")
		chat.URL, chat.Fields["prompt"] = s.URL(s.V1+"/completions"), call.Tokens
	}
}

// keepWhole holds an answer to whole characters where its text is not what is measured.
func keepWhole(s *Server, chat *Chat) {
	forced := fillsDepths(s.Launch.Workload) || chat.Fields["ignore_eos"] == true
	// A grammar would replace that of the tools or the user, and turn sampling on the device off.
	own := Settings{Args: s.Launch.Spec.Args, Dialect: llamaFlags}
	taken := own.Has("--backend-sampling", "--grammar", "--grammar-file", "--json-schema", "--json-schema-file") ||
		len(lo.PickByKeys(chat.Fields, []string{"tools", "grammar", "response_format", "json_schema"})) > 0
	if forced && s.Facts.llama != nil && !taken {
		chat.Fields["grammar"] = wholeCharacters
		chat.Optional = append(chat.Optional, "grammar")
	}
}

// llama-server copies a model's state at times that would fall within a test. It saves a slot's old prompt
// to memory when a new one has little of it. And for a model that cannot rewind its cache, it stops 4 tokens
// before each prompt's end to make a checkpoint. llama-bench times neither, so both are kept out.

// llamaCacheEnv turns off the copies that a workload does not need, in the llama-server that another engine starts.
func llamaCacheEnv(w record.Workload) map[string]string {
	env := map[string]string{}
	if fillsDepths(w) || !keepsCaches(w) {
		env["LLAMA_ARG_CACHE_RAM"] = "0"
	}
	if fillsDepths(w) && !rewinds(w) {
		env["LLAMA_ARG_CTX_CHECKPOINTS"] = "0"
	}
	return env
}

// Checkpoints says that an engine which ran still made them, as one does that is attached, drafts or is in a container.
func Checkpoints(ran record.Engine, forgets record.Forgetting) bool {
	cache := CacheOf(ran, forgets)
	return ran.Kind == record.LlamaCpp && cache.Forgets != "" && !cache.NoCheckpoints
}

// savesDepths says that a launch does without checkpoints by saving each depth to a file, as llama-bench
// does to memory. The file would lack a draft's state, and an engine in a container would lack the folder.
func savesDepths(l Launch, p Program) bool {
	chosen := p.Either("--ctx-checkpoints", "LLAMA_ARG_CTX_CHECKPOINTS") != "" || p.Has("--slot-save-path", "--mmproj")
	drafts := l.draft() != "" || llamaSpeculation(p.Settings) != ""
	oneSlot := number(p.Either("--parallel", "LLAMA_ARG_N_PARALLEL")) <= 1
	return rewinds(l.Workload) && l.CannotRewind && !p.Elsewhere && oneSlot && !chosen && !drafts && !l.Reference
}

// settle leaves a server so that the call's time holds no copying.
func settle(ctx context.Context, s *Server, call *Call) error {
	llama := s.Facts.llama
	switch {
	case llama == nil || call.Tokens == nil:
	case s.depth != nil:
		return s.depth.prepare(ctx, s, call)
	case !s.Launched && !call.Fills && len(call.Tokens) > 2*call.Depth:
		// A prompt that ends at the depth makes the server put the rest of its old one away now.
		_, err := llamaRead(ctx, *llama, slices.Concat(call.Tokens[:call.Depth], call.Tokens[:1]), call.Depth > 0)
		return err
	}
	return nil
}

// ollamaSettle does the same for the llama-server inside a running Ollama.
func ollamaSettle(ctx context.Context, s *Server, call *Call) error {
	if s.Launched || !call.Cold {
		return nil
	}
	return s.post(ctx, "/api/generate", map[string]any{
		"model": s.Model, "prompt": ".", "raw": true, "stream": false,
		"options": ollamaFields(s, Call{MaxTokens: 1})["options"], // others would load the model again
	}, nil)
}

// llamaRead has llama-server read some tokens, and returns how many it took from its cache.
func llamaRead(ctx context.Context, server Endpoint, tokens []int, cache bool) (cached int, err error) {
	var reply struct {
		Timings struct {
			Cached int `json:"cache_n"`
		}
	}
	question := map[string]any{"prompt": tokens, "n_predict": 1, "cache_prompt": cache, "grammar": wholeCharacters}
	err = server.post(ctx, "/completion", question, &reply)
	return reply.Timings.Cached, err
}

// savedDepth brings llama-server's one slot back to the depth that was filled last.
type savedDepth struct {
	tokens []int
	// filling says that the last call was the fill, and saved that the file then proved to work.
	filling, saved bool
}

func (d *savedDepth) prepare(ctx context.Context, s *Server, call *Call) error {
	if d.filling {
		d.filling, d.saved = false, d.save(ctx, s)
	}
	restored := d.saved && d.act(ctx, s, "restore")
	if call.Fills {
		call.Tokens = call.Tokens[:call.Depth]
		d.tokens, d.filling = call.Tokens, true
		return nil
	}
	if restored || len(d.tokens) == 0 {
		return nil
	}
	_, err := llamaRead(ctx, s.Endpoint, d.tokens, false) // slow, but as true
	return err
}

// save also tries the file out: a disk may be full, and a build may read a restored window again.
func (d *savedDepth) save(ctx context.Context, s *Server) bool {
	if !d.act(ctx, s, "save") || !d.act(ctx, s, "restore") {
		return false
	}
	cached, err := llamaRead(ctx, s.Endpoint, slices.Concat(d.tokens, d.tokens[:1]), true)
	return err == nil && cached == len(d.tokens)
}

func (*savedDepth) act(ctx context.Context, s *Server, action string) bool {
	return s.with("action", action).post(ctx, "/slots/0", map[string]any{"filename": "depth"}, nil) == nil
}
