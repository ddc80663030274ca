//go:build !wasip1

package streams

import (
	"errors"
	"os"
	"syscall"
)

func processID() int { return os.Getpid() }

func isRunning(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // it was only looked at
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
