//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"assay/internal/proc"
)

// meter watches one program and its descendants.
type meter struct {
	pid   atomic.Int64
	every time.Duration // between readings of memory; 0 is 50 ms
	alone bool          // it starts no others, so none are looked for
}

// usage is what a whole program cost.
type usage struct {
	cpu    time.Duration
	memory int64 // the sum of its processes' peaks
	// private is the most that was seen of it outside the pages of program files,
	// which the kernel shares and can drop.
	private int64
}

func (m *meter) processes() []proc.ID {
	root := proc.ID(m.pid.Load())
	if root == 0 {
		return nil
	}
	if m.alone {
		return []proc.ID{root}
	}
	return append(root.Descendants(), root)
}

// cpu is the user and system time so far, to the nanosecond.
func (m *meter) cpu() (total time.Duration) {
	for _, id := range m.processes() {
		var spent unix.Timespec
		const scheduled = 2 // the clock's id, as clock_getcpuclockid(3) makes it
		if unix.ClockGettime(int32(^id<<3|scheduled), &spent) == nil {
			total += time.Duration(spent.Nano())
		}
	}
	return total
}

// run returns the program's standard output and what it cost.
func (m *meter) run(cmd *exec.Cmd) ([]byte, usage, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if err := cmd.Start(); err != nil {
		return nil, usage{}, err
	}
	m.pid.Store(int64(cmd.Process.Pid))
	defer m.pid.Store(0)
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()

	var used usage
	ticker := time.NewTicker(cmp.Or(m.every, 50*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			var peaks, private int64
			for _, id := range m.processes() {
				peaks, private = peaks+id.Memory("VmHWM"), private+id.Memory("RssAnon")
			}
			used.memory, used.private = max(used.memory, peaks), max(used.private, private)
		case err := <-exited:
			if err != nil {
				said := append(stdout.Bytes(), stderr.Bytes()...)
				return nil, usage{}, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, said[max(0, len(said)-2000):])
			}
			used.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			used.memory = max(used.memory, finalPeak(cmd.ProcessState))
			return stdout.Bytes(), used, nil
		}
	}
}

// finalPeak covers the moments after the last sample. The kernel starts a
// child's count at its parent's, so a figure no higher than ours says nothing.
func finalPeak(state *os.ProcessState) int64 {
	if counted, ok := state.SysUsage().(*syscall.Rusage); ok && counted.Maxrss<<10 > proc.ID(os.Getpid()).Memory("VmHWM") {
		return counted.Maxrss << 10
	}
	return 0
}

func mebibytes(n int64) string { return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)) }
