package hardware

import (
	"os"
	"syscall"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// reportShare gives the share of one core that sampling at 10 Hz takes; the budget for four GPUs is 0.5%.
func reportShare(b *testing.B, sample func()) {
	b.ReportAllocs()
	start := processTime()
	for b.Loop() {
		sample()
	}
	b.ReportMetric(100*(processTime()-start).Seconds()/(float64(b.N)*tenth.Seconds()), "%core")
}

// BenchmarkFourB70s reads plain files, so it leaves out the driver's own work, but not the system calls.
func BenchmarkFourB70s(b *testing.B) {
	tree := synthetic.FourB70s(b)
	var clients []string
	for i, id := range b70 {
		clients = append(clients, synthetic.XeClient(id, i, 20_000, 1, 1))
	}
	tree.Process(10, "llama-server", 0, clients...)
	s := newStepper(b, tree.Root, b70...)
	s.engine = []int{10}
	reportShare(b, func() { s.after(tenth, "cpu") })
}

// BenchmarkThisMachine samples at a real 10 Hz, so its figures include cold
// caches and the wake-ups themselves. One GPU is read four times to stand for four.
func BenchmarkThisMachine(b *testing.B) {
	m := Probe("")
	run := func(name string, devices ...*device) {
		b.Run(name, func(b *testing.B) {
			sampler := newSampler(m.tree, devices, record.StartClock())
			defer sampler.Close()
			engine := []int{os.Getppid()}
			sampler.Sample(engine)
			ticker := time.NewTicker(tenth)
			defer ticker.Stop()
			reportShare(b, func() {
				<-ticker.C
				sampler.Sample(engine)
			})
		})
	}
	run("nothing")
	run("host", m.find("cpu"))
	if gpus := m.gpus(); len(gpus) > 0 {
		run("one GPU", gpus[0], m.find("cpu"))
		run("four GPUs", gpus[0], gpus[0], gpus[0], gpus[0], m.find("cpu"))
	}
}

// BenchmarkHost is the reading that every run makes, without the waits between.
func BenchmarkHost(b *testing.B) {
	s := newStepper(b, "")
	s.engine = []int{os.Getppid()}
	reportShare(b, func() { s.after(tenth, "cpu") })
}
