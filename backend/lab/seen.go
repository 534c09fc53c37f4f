package lab

import (
	"sync"

	"assay/backend/record"
	"assay/backend/store"
)

// promptSet is the prompts that one engine process has had, by their hashes.
type promptSet struct {
	mu     sync.Mutex
	hashes map[string]bool
}

func newPromptSet() *promptSet { return &promptSet{hashes: map[string]bool{}} }

func (s *promptSet) add(hash string) (seen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen, s.hashes[hash] = s.hashes[hash], true
	return seen
}

// promptMemory keeps a promptSet for each attached server, since one outlives its runs.
type promptMemory struct {
	mu      sync.Mutex
	servers map[string]*promptSet
}

func newPromptMemory() *promptMemory { return &promptMemory{servers: map[string]*promptSet{}} }

// of starts from history where the server's process can be told from a later one at its address.
func (m *promptMemory) of(server record.Engine, history *store.Store) (*promptSet, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := server.URL + " " + server.Process
	if set := m.servers[key]; set != nil {
		return set, nil
	}
	set := newPromptSet()
	if server.Binary.Path != "" {
		earlier, err := history.PromptsSent(server.Process)
		if err != nil {
			return nil, err
		}
		for _, hash := range earlier {
			set.add(hash)
		}
	}
	m.servers[key] = set
	return set, nil
}
