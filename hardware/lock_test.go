package hardware

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"assay/backend/record"
)

func TestWhichRunsExcludeEachOther(t *testing.T) {
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	type devices = []record.Device
	gpu, other := record.Device{ID: b70[0]}, record.Device{ID: b70[1]}
	for _, test := range []struct {
		held, wanted devices
		waits        bool
	}{
		{devices{gpu}, devices{other}, false},
		{devices{other}, devices{gpu, other}, true},
		{devices{{ID: "gpu", PowerDomain: packageDomain}}, devices{{ID: "npu", PowerDomain: packageDomain}}, true},
		{devices{{ID: "cpu:0"}}, devices{{ID: "cpu:1"}}, false},
		{devices{{ID: "cpu:0"}}, devices{{ID: "cpu"}}, true},
		{devices{gpu}, devices{gpu}, true}, // and a refused claim left nothing locked
	} {
		release, err := Lock(t.Context(), test.held, func(holder string) { t.Fatal("still held by ", holder) })
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		second, err := Lock(ctx, test.wanted, func(string) { cancel() })
		if errors.Is(err, context.Canceled) != test.waits {
			t.Errorf("%v beside %v: got %v", test.wanted, test.held, err)
		}
		if err == nil {
			second()
		}
		cancel()
		release()
		release()
	}
}

func TestALockHoldsAcrossProcessesAndDiesWithItsOwn(t *testing.T) {
	gpu := []record.Device{{ID: b70[0]}}
	if os.Getenv("HOLD_THE_LOCK") != "" {
		release, err := Lock(t.Context(), gpu, nil)
		fmt.Println("locked:", err)
		_, _ = io.ReadAll(os.Stdin)
		release()
		return
	}
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	holder := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), "HOLD_THE_LOCK=1")
	_, _ = holder.StdinPipe()
	output, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "locked: <nil>\n" {
		t.Fatalf("the other process said %q", line)
	}
	var told string
	release, err := Lock(t.Context(), gpu, func(who string) { told, _ = told+who, holder.Process.Kill() })
	if err != nil {
		t.Fatal(err)
	}
	release()
	if !strings.Contains(told, b70[0]) || runtime.GOOS == "linux" && !strings.Contains(told, fmt.Sprint(holder.Process.Pid)) {
		t.Errorf("was told %q, want the device and process %d", told, holder.Process.Pid)
	}
}
