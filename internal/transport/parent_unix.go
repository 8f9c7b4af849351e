//go:build unix

package transport

import (
	"os"
	"time"
)

// pollInterval is the time between checks on a system that cannot wait for the parent's exit.
const pollInterval = time.Second

func waitForParent() {
	for os.Getppid() == parent {
		if waitForExit(parent) != nil {
			time.Sleep(pollInterval)
		}
	}
}
