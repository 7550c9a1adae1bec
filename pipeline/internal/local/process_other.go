//go:build !linux

package local

import "syscall"

// detached leaves the server in our process group. Ctrl-C then loses the replies
// in flight, but nothing else here would end it if we quit at once.
func detached() *syscall.SysProcAttr { return nil }
