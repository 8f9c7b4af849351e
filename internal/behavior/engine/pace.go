package engine

import (
	"math"
	"math/bits"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/store"
)

// A pace decides when an execution ticks, and counts the ticks it missed.
type pace struct {
	epoch  time.Time
	period time.Duration
	last   time.Time // of the latest tick
	credit time.Time // with a page: when the ticks so far would have been due
}

func (p *pace) restart(now time.Time) { p.last, p.credit = now, now }

func (p *pace) slot(t time.Time) int64 { return int64(t.Sub(p.epoch) / p.period) }

// untilDue returns the time until the slot after that of the latest tick.
func (p *pace) untilDue(now time.Time) time.Duration {
	return p.epoch.Add(time.Duration(p.slot(p.last)+1) * p.period).Sub(now)
}

// onClock notes a tick. Slots that passed without one are dropped, never made up.
func (p *pace) onClock(now time.Time) (missed int64) {
	missed = max(0, p.slot(now)-p.slot(p.last)-1)
	p.last = now
	return missed
}

// onFrame reports whether a frame gets a tick. Frames arrive unevenly, so one may
// come up to a period early; beyond that they are skipped, which holds a fast
// display to the tick rate without ever delaying a reaction.
func (p *pace) onFrame(now time.Time) (missed int64, due bool) {
	if now.Before(p.credit.Add(-p.period)) {
		return 0, false
	}
	missed = max(0, int64((now.Sub(p.last)+p.period/2)/p.period)-1)
	if now.After(p.credit) {
		p.credit = now
	}
	p.last, p.credit = now, p.credit.Add(p.period)
	return missed, true
}

const (
	// Durations are counted in eight buckets for each power of two, so a percentile is within an eighth.
	bucketBits = 3
	maxOctaves = 36
	// recentSamples is how many of the slowest ticks, one for each publishInterval, are kept.
	recentSamples = 120
)

// A meter measures ticks without allocating.
type meter struct {
	ticks, missed int64
	total, peak   time.Duration
	buckets       [maxOctaves << bucketBits]int64
	ran           time.Duration // before since
	since         time.Time     // zero while stopped
	lately        time.Duration // the slowest tick since the last sample
	samples       []float64     // only appended to, so published copies may share it
}

func (m *meter) start(now time.Time) { m.since = now }

func (m *meter) stop(now time.Time) { m.ran, m.since = m.running(now), time.Time{} }

func (m *meter) running(now time.Time) time.Duration {
	if m.since.IsZero() {
		return m.ran
	}
	return m.ran + now.Sub(m.since)
}

func (m *meter) count(took time.Duration, missed int64) {
	m.ticks++
	m.missed += missed
	m.total += took
	m.peak, m.lately = max(m.peak, took), max(m.lately, took)
	shift := max(0, bits.Len64(uint64(took))-bucketBits-1)
	m.buckets[min(shift<<bucketBits+int(took>>shift), len(m.buckets)-1)]++
}

// p99 returns the top of the bucket that holds the 99th percentile.
func (m *meter) p99() time.Duration {
	slower := m.ticks / 100
	for i := len(m.buckets) - 1; i >= 0; i-- {
		if slower -= m.buckets[i]; slower < 0 {
			shift := max(0, i>>bucketBits-1)
			return min(m.peak, time.Duration(i-shift<<bucketBits+1)<<shift-1)
		}
	}
	return 0
}

func (m *meter) sample() {
	m.samples = append(m.samples[max(0, len(m.samples)-recentSamples+1):], milliseconds(m.lately))
	m.lately = 0
}

func (m *meter) measures(now time.Time) store.Measures {
	out := store.Measures{TickCount: m.ticks, LateTicks: m.missed, MaxTickMs: milliseconds(m.peak), P99TickMs: milliseconds(m.p99())}
	if ran := m.running(now); m.ticks > 0 && ran > 0 {
		out.AvgTickMs = milliseconds(m.total / time.Duration(m.ticks))
		out.ActualHz = math.Round(float64(m.ticks)/ran.Seconds()*100) / 100
	}
	return out
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
