package engine

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/internal/stream"
)

// substitutes are sent in place of a refused field that a request cannot do without.
var substitutes = map[string]string{"max_tokens": "max_completion_tokens"}

// rejections remembers which optional fields a server refuses.
type rejections struct {
	mu       sync.Mutex
	refused  []string
	accepted []string
}

func (r *rejections) list() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.refused)
}

// negotiate calls send, and again with fewer fields while the server refuses the
// request for what may be one of them. A field counts as refused only once a
// request has succeeded without it. The warm-up settles this for most fields.
func (r *rejections) negotiate(c adapter.Chat, send func(fields map[string]any) error) error {
	r.mu.Lock()
	dropped := slices.Clone(r.refused)
	doubtful := lo.Without(c.Optional, slices.Concat(r.refused, r.accepted)...)
	r.mu.Unlock()
	doubtful = slices.DeleteFunc(doubtful, func(name string) bool { return !has(c.Fields, name) })

	for {
		err := send(without(c.Fields, dropped))
		if err == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.refused, r.accepted = lo.Union(r.refused, dropped), lo.Union(r.accepted, doubtful)
			return nil
		}
		suspects := suspect(err, doubtful)
		if len(suspects) == 0 {
			return err
		}
		dropped, doubtful = append(dropped, suspects...), lo.Without(doubtful, suspects...)
	}
}

// suspect picks the fields to leave out next: the one that the error names, else
// those that engines added to the API, else the request for usage.
func suspect(err error, doubtful []string) []string {
	refused, ok := errors.AsType[*stream.Refusal](err)
	if _, late := errors.AsType[midStream](err); !ok || late || contextExceeded.MatchString(refused.Kind+" "+refused.Message) {
		return nil
	}
	for _, name := range doubtful {
		mark := name[strings.LastIndexByte(name, '.')+1:]
		if substitute, ok := substitutes[name]; ok {
			mark = substitute // the server must ask for it
		}
		if strings.Contains(refused.Message, mark) {
			return []string{name}
		}
	}
	if refused.Status != http.StatusBadRequest && refused.Status != http.StatusUnprocessableEntity {
		return nil
	}
	if extensions := lo.Without(doubtful, "stream_options", "max_tokens"); len(extensions) > 0 {
		return extensions
	}
	return lo.Without(doubtful, "max_tokens")
}

func has(fields map[string]any, name string) bool {
	outer, inner, nested := strings.Cut(name, ".")
	value, ok := fields[outer]
	if object, _ := value.(map[string]any); nested {
		return has(object, inner)
	}
	return ok
}

func without(fields map[string]any, names []string) map[string]any {
	fields = maps.Clone(fields)
	for _, name := range names {
		outer, inner, nested := strings.Cut(name, ".")
		if nested {
			if object, ok := fields[outer].(map[string]any); ok {
				fields[outer] = without(object, []string{inner})
			}
			continue
		}
		if substitute, ok := substitutes[name]; ok {
			fields[substitute] = fields[name]
		}
		delete(fields, name)
	}
	return fields
}
