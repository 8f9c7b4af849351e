package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Usage is what a running process holds, as Linux reports it.
type Usage struct {
	ResidentMiB float64
	PrivateMiB  float64 // the resident part that is not the program's own file
	PeakMiB     float64
	Descriptors int
	Children    int
	WakeUps     int // context switches of all its threads so far
}

var statusField = regexp.MustCompile(`(?m)^(\w+):\s+(\d+)`)

// UsageOf reads /proc, and skips the test where there is none.
func UsageOf(t testing.TB, pid int) Usage {
	t.Helper()
	dir := fmt.Sprintf("/proc/%d", pid)
	descriptors, err := os.ReadDir(dir + "/fd")
	if err != nil {
		t.Skipf("cannot inspect the process: %v", err)
	}
	own := procStatus(dir)
	usage := Usage{
		ResidentMiB: float64(own["VmRSS"]) / 1024, PrivateMiB: float64(own["RssAnon"]) / 1024, PeakMiB: float64(own["VmHWM"]) / 1024,
		Descriptors: len(descriptors),
	}
	threads, _ := filepath.Glob(dir + "/task/*")
	for _, thread := range threads {
		status := procStatus(thread)
		usage.WakeUps += status["voluntary_ctxt_switches"] + status["nonvoluntary_ctxt_switches"]
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if procStatus(process)["PPid"] == pid {
			usage.Children++
		}
	}
	return usage
}

func procStatus(dir string) map[string]int {
	text, _ := os.ReadFile(dir + "/status") // it may have just exited
	fields := map[string]int{}
	for _, m := range statusField.FindAllStringSubmatch(string(text), -1) {
		fields[m[1]], _ = strconv.Atoi(strings.TrimSpace(m[2]))
	}
	return fields
}
