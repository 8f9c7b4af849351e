package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestOnlyABatchPutsOffCollection(t *testing.T) {
	goal := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	t.Cleanup(func() { ballast = nil })
	if before := goal(); before >= batchRoom {
		t.Errorf("before Batch, the next collection is at %d bytes", before)
	}
	Batch()
	if after := goal(); after < 2*batchRoom {
		t.Errorf("after Batch, the next collection is at %d bytes", after)
	}
}
