package live

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
)

func TestCancelNamesAProcessThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	history := lo.Must(store.Open(dir))
	defer history.Close()
	board := NewBoard(dir, history)
	claim := lo.Must(history.Create(record.Plan{Name: "held"}))
	defer func() { lo.Must0(claim.End(record.Cancelled, "")) }()
	// The system takes connections for a suspended process, which accepts none.
	listen := func(name string) (net.Listener, error) { return net.Listen("unix", name) }
	defer lo.Must(bySocketName(board.socketPath(claim.Experiment.ID), listen)).Close()
	err := board.CancelRemote(claim.Experiment.ID)
	if want := fmt.Sprint("kill -CONT ", os.Getpid()); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
