package hardware

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"assay/backend/record"
)

const (
	smiProgram = "nvidia-smi"
	// smiQuery uses the old field names, which every driver accepts.
	smiQuery = "--query-gpu=pci.bus_id,temperature.gpu,power.draw,clocks.sm,memory.used,utilization.gpu,clocks_throttle_reasons.active"
	// smiStale is the age at which the last row no longer speaks for the card.
	smiStale    = 3 * time.Second
	toolTimeout = 10 * time.Second
)

// runTool gives the output of a vendor's program, which a wedged driver can make hang.
func runTool(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), toolTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		first, _, _ := strings.Cut(trim(string(output)), "\n")
		return "", fmt.Errorf("%s failed (%w) %s", program, err, printable(first))
	}
	return string(output), nil
}

func querySMI() ([]*nvidiaCard, error) {
	output, err := runTool(smiProgram, "-q", "-x")
	if err != nil {
		return nil, err
	}
	return parseSMI(output)
}

// smiCards is the fallback where NVML cannot be loaded.
func smiCards() nvidiaDriver {
	cards, err := querySMI()
	if errors.Is(err, exec.ErrNotFound) {
		return nvidiaDriver{}
	}
	if err != nil {
		return nvidiaDriver{problem: trim(err.Error())}
	}
	for _, card := range cards {
		card.wire = func(m *meter) { m.fast = append(m.fast, followSMI(m, card)) }
		card.holders = func() ([]process, error) { return smiHolders(card.address) }
	}
	return nvidiaDriver{cards: cards}
}

func smiHolders(address string) ([]process, error) {
	cards, err := querySMI()
	for _, card := range cards {
		if card.address == address {
			return card.processes, nil
		}
	}
	return nil, cmp.Or(err, errors.New("nvidia-smi no longer lists the card"))
}

type smiRow struct {
	reading record.Reading
	arrived time.Time
}

// followSMI keeps one nvidia-smi printing rows, since starting it costs far
// more than a reading. Should Assay die, its next row ends it with SIGPIPE.
func followSMI(m *meter, card *nvidiaCard) sensor {
	var latest atomic.Pointer[smiRow]
	ctx, cancel := context.WithCancel(context.Background())
	m.closers = append(m.closers, cancel)
	var running atomic.Bool
	var retry time.Duration
	return func(t tick, r *record.Reading) {
		if m.why != nil {
			return // a probe has the reading that came with the description
		}
		if t.now >= retry && running.CompareAndSwap(false, true) {
			retry = t.now + searchEvery
			go func() {
				defer running.Store(false)
				streamSMI(ctx, card.address, &latest)
			}()
		}
		*r = record.Reading{}
		if row := latest.Load(); row != nil && time.Since(row.arrived) < smiStale {
			*r = row.reading
		}
	}
}

func streamSMI(ctx context.Context, address string, latest *atomic.Pointer[smiRow]) {
	command := exec.CommandContext(ctx, smiProgram, "--id="+address, smiQuery, "--format=csv", "--loop-ms=500")
	output, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		return
	}
	var header string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if isSMIHeader(lines.Text()) {
			header = lines.Text()
		} else if card := parseSMIRow(header, lines.Text()); card != nil {
			latest.Store(&smiRow{reading: card.reading, arrived: time.Now()})
		}
	}
	_ = command.Process.Kill()
	_ = command.Wait()
}
