package index

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
)

func TestAProcessThatHoldsTheIndexIsWaitedForOnlyWhileItWorks(t *testing.T) {
	ctx, file := t.Context(), filepath.Join(t.TempDir(), "index.db")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	holder, err := openDatabase(ctx, file)
	check(err)
	defer holder.close()
	waiter, err := openDatabase(ctx, file)
	check(err)
	defer waiter.close()
	check(waiter.exec(ctx, "PRAGMA busy_timeout = 0"))
	check(holder.exec(ctx, "BEGIN IMMEDIATE"))

	// Time passes whenever the waiter looks at the clock, and at first the holder commits meanwhile.
	const step, working = stallLimit / 4, 20
	looks := 0
	err = waiter.begin(ctx, func() time.Time {
		if looks++; looks <= working {
			check(holder.exec(ctx, "INSERT INTO contents VALUES (?, '')", looks))
			check(holder.exec(ctx, "COMMIT"))
			check(holder.exec(ctx, "BEGIN IMMEDIATE"))
		}
		return time.Time{}.Add(time.Duration(looks) * step)
	})
	if !fault.Is(err, notebook.CodeBusy) || looks <= working {
		t.Errorf("got %v after %d looks, want busy only once the holder had stopped", err, looks)
	}
}
