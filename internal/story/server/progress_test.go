package server

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressIsRepeatedWhileNothingHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		p := &progress{send: func(count float64, message string) { sent = append(sent, fmt.Sprint(count, message)) }}
		p.report("a")
		time.Sleep(heartbeat / 2)
		p.report("b")
		time.Sleep(2*heartbeat + time.Second)
		p.stop()
		time.Sleep(time.Hour)
		if got := fmt.Sprint(sent); got != "[1a 2b 3b 4b]" {
			t.Errorf("sent %s", got)
		}
	})
}
