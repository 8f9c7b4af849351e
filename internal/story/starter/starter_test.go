package starter_test

import (
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestCommands(t *testing.T) {
	testkit.Node(t)
	testkit.Scripts(t, "testdata")
}
