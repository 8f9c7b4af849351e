package transport

import (
	"context"
	"os"
)

// parent is the id of the parent process. It is read at start-up, because Getppid names another process once the
// parent has died.
var parent = os.Getppid()

// WhileParentLives returns a context that also ends when the parent process dies. Waiting for the end of stdin is not
// enough, since the parent's other children may hold the pipe open.
func WhileParentLives(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		waitForParent()
	}()
	return ctx
}
