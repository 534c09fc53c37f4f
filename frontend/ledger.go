package frontend

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/series"
	"assay/backend/present"
	"assay/frontend/view"
)

const ledgerPageSize = 10

func (s *Server) showLedger(w http.ResponseWriter, r *http.Request) error {
	search := strings.TrimSpace(r.URL.Query().Get("q"))
	entries, empty, err := s.service.Ledger(strings.Fields(search)...)
	if err != nil {
		return err
	}
	ledger := view.Ledger{Search: search, Empty: empty}
	var trials []series.LedgerEntry
	if search == "" {
		entries, trials = present.SplitTrials(entries)
	}
	pages := max((len(entries)+ledgerPageSize-1)/ledgerPageSize, 1)
	asked, _ := strconv.Atoi(r.URL.Query().Get("page")) // anything else is the first page
	ledger.Page = min(max(asked, 1), pages)
	ledger.More = ledger.Page < pages
	if ledger.More {
		trials = nil
	}
	ledger.Blocks = present.LedgerAnswer(lo.Subset(entries, (ledger.Page-1)*ledgerPageSize, ledgerPageSize), trials)
	return s.render(w, r, view.LedgerPage(ledger))
}
