package frontend

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/frontend/view"
)

const ledgerPageSize = 10

func (s *Server) showLedger(w http.ResponseWriter, r *http.Request) error {
	entries, err := s.store.Ledger()
	if err != nil {
		return err
	}
	ledger := view.Ledger{Search: strings.TrimSpace(r.URL.Query().Get("q")), Empty: len(entries) == 0}
	entries = lo.Filter(entries, func(entry analysis.LedgerEntry, _ int) bool {
		text := strings.ToLower(strings.Join([]string{entry.Title, string(entry.Lane), entry.Suite, entry.Settings}, " "))
		return lo.EveryBy(strings.Fields(strings.ToLower(ledger.Search)), func(word string) bool { return strings.Contains(text, word) })
	})
	ledger.Pages = max((len(entries)+ledgerPageSize-1)/ledgerPageSize, 1)
	asked, _ := strconv.Atoi(r.URL.Query().Get("page")) // anything else is the first page
	ledger.Page = min(max(asked, 1), ledger.Pages)
	ledger.Entries = lo.Subset(entries, (ledger.Page-1)*ledgerPageSize, ledgerPageSize)
	return s.render(w, r, view.LedgerPage(ledger))
}
