//go:build unix

package wrapper

import (
	"os"

	"golang.org/x/sys/unix"
)

func hasUnread(pipe *os.File) (unread bool) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails once the pipe is closed
			polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			_, err := unix.Poll(polled, 0)
			unread = err != nil || polled[0].Revents&unix.POLLIN != 0
		})
	}
	return unread
}
