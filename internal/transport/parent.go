package transport

import (
	"context"
	"os"
)

// parent is read as early as possible: once the parent has died, the system names another.
var parent = os.Getppid()

// WhileParentLives returns a context that also ends when the process that started this one dies.
// The end of input does not always tell of that, since any of the parent's other children may hold the pipe open.
func WhileParentLives(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		waitForParent()
	}()
	return ctx
}
