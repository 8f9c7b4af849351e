package chrome

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// passPipes hands the browser its ends of the protocol pipes, as inherited handles that a flag names.
func passPipes(cmd *exec.Cmd, commands, replies *os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(commands.Fd()), syscall.Handle(replies.Fd())},
	}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", commands.Fd(), replies.Fd()))
}
