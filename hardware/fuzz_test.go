package hardware

import (
	"encoding/json"
	"testing"
	"time"

	"assay/internal/testkit/synthetic"
)

func FuzzDriverOutput(f *testing.F) {
	for _, seed := range []string{
		twoGTXs, "pci.bus_id, power.draw [W]\n00000000:01:00.0, 5 W", string(synthetic.HaloMetrics().Bytes()),
		synthetic.XeClient(b70[0], 1, 2, 3, 4), "cpu  1 2 3 4 5 6 7 8", "1 (a) b) S 1 1 1 0 -1 0 0 0 0 0 5 0 0 0 20 0 1 0 1 1 2 0",
		"GPU0:\n vendorID = 0x8086\n deviceID = 0xe223\n deviceUUID = 00", "\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		cards, _ := parseSMI(string(raw))
		gpus := addNVIDIA(nil, nvidiaDriver{cards: cards})
		if _, err := json.Marshal(gpus); err != nil {
			t.Errorf("the cards cannot be printed: %v", err)
		}
		if table, err := decodeMetrics(raw); err == nil && table.npuBusy != nil && *table.npuBusy > 100 {
			t.Errorf("the NPU is %v%% busy", *table.npuBusy)
		}
		if now, err := parseStat(raw); err == nil && now.busy > now.total {
			t.Errorf("the CPU was busy for %d of %d ticks", now.busy, now.total)
		}
		info, _ := parseFdinfo(string(raw))
		for class, share := range info.busySince(fdinfo{}, time.Second) {
			if !(share >= 0) {
				t.Errorf("%s is %v%% busy", class, share)
			}
		}
		_, _, _ = decodeXeRegions(raw)
		_, _, _ = parseProcessStat(raw)
		vulkanOrder(string(raw), gpus)
	})
}
