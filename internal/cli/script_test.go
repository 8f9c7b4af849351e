package cli

import (
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, "testdata/script") }
