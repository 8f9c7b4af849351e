package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// A large heap that kept a small one's pace would grow to many times what is live.
func TestThePaceFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Start()
	settlesAt := func(what string, percent uint64) {
		t.Helper()
		testkit.Eventually(t, what, func() bool {
			runtime.GC()
			sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(sample)
			return sample[0].Value.Uint64() == percent
		})
	}
	large := make([]byte, usualFloor)
	settlesAt("the usual pace with a large heap", 100)
	runtime.KeepAlive(large)
	settlesAt("a slower pace with a small heap", 300)
}
