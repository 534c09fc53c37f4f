package frontend

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab/live"
	"assay/backend/record"
)

// feedLive replaces the page's websocket, for what this machine cannot run, and returns a function that sends on it.
func feedLive(b *tab) func(live.Update) {
	b.waitFor("#idle")
	evaluate[bool](b, `window.WebSocket = class extends EventTarget { constructor() { super(); window.socket = this; } close() {} };
		document.dispatchEvent(new Event("visibilitychange"))`)
	return func(update live.Update) {
		data, err := json.Marshal(update)
		b.must(err)
		evaluate[bool](b, `socket.dispatchEvent(new MessageEvent("message", {data: `+jsString(string(data))+`}))`)
	}
}

func runOnCard(slot int, arm, device string) live.RunUpdate {
	events, _ := timelineEvents(steadyRun(1, arm, 40+20*slot))
	events.ID, events.Experiment, events.Arm, events.Slot, events.Devices = arm, "e", arm, slot, []string{device}
	events.Pane = slot
	events.Status, events.Phase, events.Wave, events.Planned = "running", "timed", 1, 18
	events.Log = "\x1b[32mloaded\x1b[0m <b>model</b>"
	events.Samples = lo.Times(20, func(i int) record.Sample {
		return record.Sample{At: time.Duration(i) * 100 * time.Millisecond, Device: device, Reading: record.Reading{PowerW: new(150.0 + float64(i))}}
	})
	return events
}

func TestTheLiveViewShowsADownloadThenALaneForEachDeviceAndReconnects(t *testing.T) {
	b := startApp(t).browse("/live")
	send := feedLive(b)
	progress := live.Progress{
		Experiment: "e", Name: "Two cards", Arms: []string{"control", "fast"}, Waves: 2, Launches: 8,
		Activity: "Downloading m.gguf", BytesDone: 50 << 20, BytesTotal: 200 << 20,
	}
	send(live.Update{Queue: []live.Progress{progress}})
	b.waitText("#transfer", "50.0 MiB of 200.0 MiB")
	b.waitText("#time-left", "not known")

	progress.Activity, progress.BytesTotal = "Measuring", 0
	whole := live.Update{Queue: []live.Progress{progress}, Runs: []live.RunUpdate{runOnCard(1, "fast", "0000:27:00.0"), runOnCard(0, "control", "0000:23:00.0")}}
	send(whole)
	b.waitText(".lane.arm-0:first-child", "0000:23:00.0")
	b.waitText(".lane.arm-1:last-child [data-part=rate]", "60.0")
	b.resize(3840, 2160)
	b.audit("live-two-cards")

	evaluate[bool](b, `window.lost = socket; socket.dispatchEvent(new Event("close"))`)
	b.waitFor("#offline")
	b.waitUntil("socket !== lost")
	whole.Runs[1].Log += " again"
	send(whole)
	b.waitText("[data-part=log]", "again")
	if log := b.text("[data-part=log]"); log != "loaded <b>model</b> again" || b.count("#offline[hidden]") != 1 {
		t.Errorf("after reconnecting, the log is %q", log)
	}
}

func TestTheLiveViewHoldsNoMoreAfterASoakTenTimesAsLong(t *testing.T) {
	b := startApp(t).browse("/live")
	sizes := evaluate[[]int](b, `import("/static/live-model.js").then(({LiveModel}) => {
		const model = new LiveModel(), sizes = [];
		for (let seq = 10000; seq < 20000; seq++) {
			const at = seq * 1000 + 1e8;
			model.apply({queue: [{experiment: "e", arms: ["a"]}], runs: [{id: "r", experiment: "e", arm: "a", slot: 0, log: "x".repeat(100),
				samples: [{at_ns: at * 1e6, device: "cpu"}],
				requests: [{seq, id: "p" + seq, phase: "timed", sent_ms: at, at_ms: [at + 1000], tokens: [1], text: "word", result: {}}]}]});
			if (seq === 10999 || seq === 19999) sizes.push(JSON.stringify(model, (_, v) => v instanceof Map ? [...v] : v).length);
		}
		return sizes;
	})`)
	if sizes[1] > sizes[0] {
		t.Errorf("the model grew from %d to %d characters", sizes[0], sizes[1])
	}
}

func TestTheLiveRateLeavesOutPrefillAndSumsStreams(t *testing.T) {
	b := startApp(t).browse("/live")
	rate := evaluate[float64](b, `import("/static/trace.js").then(({Trace}) => {
		const trace = new Trace();
		trace.add({requests: [
			{seq: 0, sent_ms: 0, at_ms: [500, 750, 1000], tokens: [1, 11, 21]},
			{seq: 1, sent_ms: 0, at_ms: [750, 1000], tokens: [4, 9]},
			{seq: 2, sent_ms: 0, at_ms: [1000], tokens: [1]},
		]});
		return trace.rate;
	})`)
	if rate != 40+20 {
		t.Errorf("the rate is %v tok/s, want 60", rate)
	}
}

func TestTheLiveViewShowsTheIntervalNarrowing(t *testing.T) {
	b := startApp(t).browse("/live")
	send := feedLive(b)
	progress := live.Progress{Experiment: "e", Name: "Looks", Arms: []string{"control", "fast"}, Waves: 6, Launches: 12, LooksAt: []int{3, 4, 6}}
	send(live.Update{Queue: []live.Progress{progress}})
	b.waitText("#looks", "First look after wave 3")

	progress.Looks = []live.LookUpdate{
		{Waves: 3, Candidate: "fast", Metric: "decode rate", ChangePct: new(9.0), CILowPct: new(-12.0), CIHighPct: new(35.0), Verdict: "inconclusive"},
		{Waves: 4, Candidate: "fast", Metric: "decode rate", ChangePct: new(8.0), CILowPct: new(-1.0), CIHighPct: new(17.8), Verdict: "inconclusive"},
	}
	send(live.Update{Queue: []live.Progress{progress}})
	b.waitText("#looks li:last-child", "+8.0% (-1.0% to +17.8%)")
	widths := evaluate[[]float64](b, `[...document.querySelectorAll(".look-bar")].map((bar) => bar.getBoundingClientRect().width)`)
	if len(widths) != 2 || widths[1] <= 0 || widths[1] > widths[0]/2 {
		t.Errorf("the bars are %v wide", widths)
	}
	b.audit("live-looks")
}

func TestAQuietPageFollowsTheQueueAndADoubleClickStopsOneExperiment(t *testing.T) {
	b := startApp(t).browse("/live")
	send := feedLive(b)
	b.click("#quiet")
	queueOf := func(names ...string) []live.Progress {
		return lo.Map(names, func(name string, _ int) live.Progress {
			return live.Progress{Experiment: name, Name: name, Arms: []string{"control"}, Waves: 1, Launches: 1}
		})
	}
	underWay := runOnCard(0, "control", "cpu")
	underWay.Requests = underWay.Requests[:1]
	underWay.Requests[0].Result = nil
	send(live.Update{Queue: queueOf("e", "second", "third", "fourth"), Runs: []live.RunUpdate{underWay}})
	b.waitText("#queue li:first-child", "second")
	send(live.Update{Queue: queueOf("e", "third", "fourth")})
	b.waitText("#queue li:first-child", "third")

	asked := evaluate[[]string](b, `(() => {
		const asked = [];
		window.fetch = async (_, { body }) => (asked.push(body.get("experiment")), new Response());
		const [first, next] = document.querySelectorAll("#queue [data-cancel]");
		first.dispatchEvent(new MouseEvent("click", { detail: 1, bubbles: true }));
		next.dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true }));
		return asked;
	})()`)
	if !slices.Equal(asked, []string{"third"}) {
		t.Errorf("cancelled %v", asked)
	}
}
