package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// keepHeapTight lets the heap grow by a quarter between collections, where Go
// lets it double. A small heap keeps Go's own pace, so a measurement meets no more collections.
func keepHeapTight() {
	if os.Getenv("GOGC") == "" {
		afterCollection(struct{}{})
	}
}

func afterCollection(struct{}) {
	const headroom = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), 25), 100)))
	// Nothing refers to it, so the next collection calls this again.
	runtime.AddCleanup(new([32]byte), afterCollection, struct{}{})
}
