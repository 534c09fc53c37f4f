//go:build linux

// Command bench measures what Assay costs and how exact it is, beside curl,
// llama-benchy, guidellm and aiperf. It prints Markdown; docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/hardware"
)

// bench is one run of the benchmark.
type bench struct {
	work      string // a scratch folder
	assay     string // the program
	peers     string // a Python environment; empty to leave the peers out
	tokenizer string // a folder, for the peers
	model     string
	rounds    int
	tries     int
	// The comparison with llama-bench runs so many pairs with each set of flags.
	pairs      int
	benchFlags string
	parityOptions

	sections []string
	verdicts table
}

// row measures one or more of the targets.
type row struct {
	name    string
	measure func(*bench, context.Context) error
}

var rows = []row{
	{"cpu", (*bench).cost},
	{"error", (*bench).accuracy},
	{"streams", (*bench).manyStreams},
	{"engine", (*bench).realEngine},
	{"llama-bench", (*bench).againstLlamaBench},
	{"recorder", (*bench).recorder},
	{"soak", (*bench).soak},
	{"long-run", (*bench).longRun},
	{"history", (*bench).longHistory},
	{"workloads", (*bench).manyWorkloads},
	{"imported", (*bench).importedPage},
	{"starter", (*bench).starter},
	{"change", (*bench).realChange},
	{"twins", (*bench).twins},
	{"try", (*bench).realPatch},
	{"patches", (*bench).simulatedPatches},
	{"fidelity", (*bench).fidelity},
	{"tune", (*bench).tuner},
	{"parity", (*bench).parity},
}

func main() {
	log.SetFlags(log.Ltime)
	if fault := os.Getenv(faultVariable); fault != "" {
		log.Fatal(serveFront(fault, os.Args[1:]))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{verdicts: table{{"what", "target", "measured", "met"}}}
	selected := flag.String("rows", strings.Join(lo.Map(rows, func(r row, _ int) string { return r.name }), ","), "what to measure")
	flag.StringVar(&b.peers, "peers", filepath.Join(".tools", "peers"), "Python environment of the peers, made if missing; empty leaves them out")
	flag.StringVar(&b.tokenizer, "tokenizer", "", "folder with a tokenizer.json for the peers (default: one of three words, their lightest case)")
	flag.StringVar(&b.assay, "assay", "", "the program to measure (default: built from this tree)")
	flag.StringVar(&b.model, "model", model.StarterRef, "GGUF file or hf: reference for the real llama-server")
	flag.IntVar(&b.rounds, "rounds", 6, "paired rounds against the real llama-server")
	flag.IntVar(&b.pairs, "pairs", 10, "paired runs of llama-bench and assay bench")
	flag.StringVar(&b.benchFlags, "bench-flags", ";-d 1024 -r 3", "sets of flags for both, beside -fa 1, with semicolons between")
	flag.IntVar(&b.tries, "tries", 0, "experiments in each of the rows starter, change, try and twins (default 5, and 20 twins), and of each case of parity")
	b.addFlags()
	flag.Parse()
	names := strings.Split(*selected, ",")
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return fmt.Errorf("there is no row %q; choose from %s", name, flag.Lookup("rows").DefValue)
		}
	}

	if !lo.Some(names, []string{"cpu", "error", "engine"}) {
		b.peers = "" // the other rows need none
	}

	if b.work, err = os.MkdirTemp("", "assay-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.work) }()
	// Its runs wait for no other Assay's, and hold up none.
	if err := os.Setenv("ASSAY_LOCK_DIR", b.work); err != nil {
		return err
	}
	if err := b.prepare(ctx); err != nil {
		return err
	}
	defer b.print(context.WithoutCancel(ctx)) // what was measured before a failure still counts
	for _, r := range rows {
		if !slices.Contains(names, r.name) {
			continue
		}
		if err := r.measure(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

func (b *bench) prepare(ctx context.Context) (err error) {
	if b.assay == "" {
		log.Print("building Assay")
		b.assay = filepath.Join(b.work, "assay")
		if _, err := output(exec.CommandContext(ctx, "go", "build", "-o", b.assay, ".")); err != nil {
			return err
		}
	}
	if b.assay, err = filepath.Abs(b.assay); err != nil || b.peers == "" {
		return err
	}
	return b.installPeers(ctx)
}

func (b *bench) print(ctx context.Context) {
	host := hardware.Probe("").Host
	curlVersion, _, _ := strings.Cut(firstLine(ctx, "curl", "--version"), " (")
	versions := []string{firstLine(ctx, b.assay, "--version"), runtime.Version(), curlVersion}
	if b.peers != "" {
		versions = append(versions, peerPackages...)
	}
	fmt.Printf("%s, %d threads, Linux %s; %s.\n\n%s\n%s", host.CPU, host.Threads, host.Kernel,
		strings.Join(versions, ", "), b.verdicts, strings.Join(b.sections, "\n"))
}

func (b *bench) section(title string, t table) {
	b.sections = append(b.sections, fmt.Sprintf("### %s\n\n%s", title, t))
}

func (b *bench) judge(what, target, measured string, met bool) {
	b.verdicts = append(b.verdicts, []string{what, target, measured, yesOrNo(met)})
}

func yesOrNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// table is Markdown, with its heading first.
type table [][]string

func (t table) String() string {
	var text strings.Builder
	for i, cells := range t {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintln(&text, strings.Repeat("|---", len(cells))+"|")
		}
	}
	return text.String()
}

func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, text[max(0, len(text)-2000):])
	}
	return string(text), nil
}

func firstLine(ctx context.Context, program string, args ...string) string {
	text, err := output(exec.CommandContext(ctx, program, args...))
	if err != nil {
		return program + " of unknown version"
	}
	line, _, _ := strings.Cut(text, "\n")
	return line
}
