package local

import "syscall"

// detached keeps Ctrl-C from the server, so that replies in flight are saved, and
// has the kernel end it if we are killed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
