package suite

import (
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestCommands(t *testing.T) { testkit.Scripts(t, "testdata") }
