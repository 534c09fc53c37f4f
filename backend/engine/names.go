package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

var (
	namePart = regexp.MustCompile(`\d+(?:\.\d+)*(?:[bm]\b)?|[a-z]+`)
	// fillers are the parts of a name that tell no model from another.
	fillers = []string{"gguf", "latest"}
)

// otherModel is nil if the name in an answer can be that of the model asked for.
func (s *Server) otherModel(answered string) *record.OtherModel {
	l, loaded := s.api.Launch, s.api.Facts.ModelPath
	asked, served := []string{s.api.Model, l.Spec.Model, l.ModelPath}, append(slices.Clone(s.api.Names), loaded)
	among := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(other string) bool { return sameModel(name, other) })
	}
	switch {
	case answered == "" || among(asked, answered):
		return nil
	// A name that the server gave itself at our launch, such as an alias in its flags.
	case s.process != nil && slices.Contains(s.argv, answered):
		return nil
	case among(served, answered) && slices.ContainsFunc(asked, func(name string) bool { return among(served, name) }):
		return nil
	// A server of one file needs no name, so people write any word. The run is filed under that file.
	case among(served, answered) && loaded != "" && s.api.Local && !strings.ContainsAny(l.Spec.Model, "0123456789./"):
		return nil
	}
	return &record.OtherModel{Asked: l.Spec.Model, Answered: answered}
}

// sameModel takes two names for one model's if all the parts of one are in the
// other, as those of llama3.1:8b are in Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf.
func sameModel(a, b string) bool {
	partsA, partsB := nameParts(a), nameParts(b)
	return a != "" && a == b || len(partsA) > 0 && len(partsB) > 0 && (lo.Every(partsA, partsB) || lo.Every(partsB, partsA))
}

func nameParts(name string) []string {
	name = strings.TrimRight(name, `/\`)
	name = strings.ToLower(name[strings.LastIndexAny(name, `/\`)+1:])
	return lo.Without(namePart.FindAllString(strings.ReplaceAll(name, "_", "-"), -1), fillers...)
}
