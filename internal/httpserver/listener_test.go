package httpserver

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
)

func TestABusyPortSaysWhatToDo(t *testing.T) {
	first, err := Listen(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	_, err = Listen(t.Context(), Options{Port: first.address().Port})
	if !fault.Is(err, cannotListen) || !strings.Contains(err.Error(), "--port") {
		t.Errorf("got %v", err)
	}
}
