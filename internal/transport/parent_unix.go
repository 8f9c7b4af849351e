//go:build unix

package transport

import (
	"os"
	"time"
)

// pollInterval paces the checks where the system cannot tell of an exit.
const pollInterval = time.Second

func waitForParent() {
	for os.Getppid() == parent {
		if waitForExit(parent) != nil {
			time.Sleep(pollInterval)
		}
	}
}
