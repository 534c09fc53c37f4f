package adapter

import (
	"slices"
	"strconv"

	"assay/backend/record"
	"assay/internal/flags"
)

// Caching is how an engine's settings bear on its prompt cache.
type Caching struct {
	// Read completes what is known of the cache from a running engine's settings.
	Read func(own Settings, cache *record.Cache)
	// Remedy gives the flags that would spare a loss, where so many conversations share the engine. It may give none.
	Remedy func(own Settings, cache record.Cache, cause record.Cause, conversations int) []string
}

// CacheOf says how an engine that ran kept the prompts of a model.
func CacheOf(ran record.Engine, forgets record.Forgetting) record.Cache {
	cache := record.Cache{Forgets: forgets, Block: ran.CacheBlock, Off: ran.Options["cache_prompt"] == false}
	if ran.Slots != nil {
		cache.Slots = *ran.Slots
	}
	if read := For(ran.Kind).Caching.Read; read != nil {
		read(settingsOf(ran), &cache)
	}
	return cache
}

// Remedy gives the flags that would spare an engine a loss. It is nil if none is known.
func Remedy(ran record.Engine, cache record.Cache, cause record.Cause, conversations int) []string {
	if remedy := For(ran.Kind).Caching.Remedy; remedy != nil {
		return remedy(settingsOf(ran), cache, cause, conversations)
	}
	return nil
}

func settingsOf(ran record.Engine) Settings {
	return Settings{Args: ran.Args, Env: ran.Env, Dialect: For(ran.Kind).Flags}
}

// negates reports whether the last word on a switch is its negation.
func (s Settings) negates(negation string) bool {
	flag, _ := s.Dialect.Find(s.Args, negation)
	return flags.IsName(flag.Name) && len(flag.Name) == len(negation)
}

func isOff(value string) bool {
	return slices.Contains([]string{"0", "off", "false", "disabled"}, value)
}

var llamaCaching = Caching{Read: llamaReadCache, Remedy: llamaRemedy}

func llamaReadCache(own Settings, cache *record.Cache) {
	cache.Off = cache.Off || own.negates("--no-cache-prompt") || isOff(own.Env["LLAMA_ARG_CACHE_PROMPT"])
	cache.Spills = own.Either("--cache-ram", "LLAMA_ARG_CACHE_RAM") != "0"
	cache.NoCheckpoints = own.Either("--ctx-checkpoints", "LLAMA_ARG_CTX_CHECKPOINTS") == "0"
	fullWindow := own.Has("--swa-full") || own.Env["LLAMA_ARG_SWA_FULL"] != "" && !isOff(own.Env["LLAMA_ARG_SWA_FULL"])
	if cache.Forgets == record.SlidingWindow && fullWindow {
		cache.Forgets = ""
	}
}

func llamaRemedy(own Settings, cache record.Cache, cause record.Cause, conversations int) []string {
	switch {
	case cache.Off:
		return []string{"--cache-prompt"}
	case cause == record.Evicted && !cache.Spills:
		return []string{"--cache-ram", "8192"}
	case cause == record.Evicted && conversations > cache.Slots:
		args := []string{"--parallel", strconv.Itoa(conversations)}
		// The slots divide the context among them.
		if context := number(own.Flag("--ctx-size")); context > 0 {
			args = append(args, "--ctx-size", strconv.Itoa(context/max(cache.Slots, 1)*conversations))
		}
		return args
	case cause == record.NoRewind && cache.Forgets == record.SlidingWindow:
		return []string{"--swa-full"}
	case cause == record.NoRewind && cache.NoCheckpoints:
		return []string{"--ctx-checkpoints", "32"}
	case cause == record.NoRewind && !own.Has("--batch-size"):
		// It saves a checkpoint only between two batches.
		return []string{"--checkpoint-every-n-tokens", "256", "--batch-size", "256"}
	case cause == record.ByTemplate && cache.Forgets == "" && !own.Has("--cache-reuse"):
		return []string{"--cache-reuse", "32"} // moves what follows the dropped text
	}
	return nil
}

var vllmCaching = Caching{
	Read: func(own Settings, cache *record.Cache) { cache.Off = own.negates("--no-enable-prefix-caching") },
	Remedy: func(_ Settings, cache record.Cache, _ record.Cause, _ int) []string {
		if cache.Off {
			return []string{"--enable-prefix-caching"}
		}
		return nil
	},
}
