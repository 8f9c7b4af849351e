package child

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// sweepLimit bounds the wait for killed processes to vanish.
const sweepLimit = time.Second

// A group is a job object. Windows kills a job's processes when the last handle to the job closes. That also happens
// when this process dies.
type group struct {
	mu  sync.Mutex
	job windows.Handle // 0 once swept
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	defer pin(&limits)()
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = g.start(cmd)
	}
	if err != nil {
		g.sweep()
		return nil, err
	}
	return g, nil
}

// resumeProcess is used instead of ResumeThread, because Go closes the handle of the child's thread.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// start creates the process suspended, so that it can start nothing before it is in the job.
func (g *group) start(cmd *exec.Cmd) error {
	if cmd.Err == nil {
		cmd.Path, cmd.Err = programOf(cmd)
	}
	if cmd.Err == nil {
		cmd.Err = avoidShell(cmd) // cmd.Start returns this error, and closes the pipes
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED
	if err := cmd.Start(); err != nil {
		return err
	}
	var joining error
	err := cmd.Process.WithHandle(func(process uintptr) { joining = g.join(process) })
	if err = errors.Join(err, joining); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // reports only that kill
	}
	return err
}

// join puts a suspended process in the job and lets it run.
func (g *group) join(process uintptr) error {
	if err := windows.AssignProcessToJobObject(g.job, windows.Handle(process)); err != nil {
		return os.NewSyscallError("AssignProcessToJobObject", err)
	}
	if status, _, _ := resumeProcess.Call(process); status != 0 {
		return os.NewSyscallError(resumeProcess.Name, windows.NTStatus(status))
	}
	return nil
}

// programOf returns the file that cmd names, with the extension that Windows would add.
// Abs also drops the trailing dots and spaces that Windows ignores.
func programOf(cmd *exec.Cmd) (string, error) {
	path := cmd.Path
	if filepath.VolumeName(path) == "" && strings.IndexAny(path, `\/`) != 0 {
		path = filepath.Join(cmd.Dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

func (g *group) terminate() { g.kill() }

func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.job != 0 {
		_ = windows.TerminateJobObject(g.job, 1)
	}
}

// sweep kills the rest of the group after the program has exited. It waits for those processes to end, since they may
// hold files open.
func (g *group) sweep() {
	g.kill()
	for deadline := time.Now().Add(sweepLimit); g.active() && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = windows.CloseHandle(g.job)
	g.job = 0
}

func (g *group) active() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_                        [4]int64
		_, _, activeProcesses, _ uint32
	}
	defer pin(&accounting)()
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.activeProcesses > 0
}

// pin keeps a value in place while a call has its address as a plain number.
func pin(pointer any) (unpin func()) {
	var pinner runtime.Pinner
	pinner.Pin(pointer)
	return pinner.Unpin
}
