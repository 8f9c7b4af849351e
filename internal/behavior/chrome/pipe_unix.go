//go:build !windows

package chrome

import (
	"os"
	"os/exec"
)

// passPipes hands the browser its ends of the protocol pipes, as descriptors 3 and 4.
func passPipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.ExtraFiles = []*os.File{commands, replies}
}
