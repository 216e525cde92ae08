// Package child runs processes that tests kill, pause and resume, and that die with the test binary.
package child

import (
	"os/exec"
	"runtime"
	"sync"
)

// Forking is held while a child starts, during which it has a copy of every open socket.
var Forking sync.Mutex

// Process is a child that was started.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = dieWithParent()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that forked it ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		Forking.Lock()
		err := cmd.Start()
		Forking.Unlock()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ExitCode tells how it ended
		}
		close(p.exited)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended and all its output has been copied.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the process to end. It is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process at once, even a paused one, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}
