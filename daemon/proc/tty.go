package proc

import (
	"context"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Input is the state of a terminal's input.
type Input struct {
	// Unread counts the bytes that were typed and not yet read.
	Unread int
	// ByLine is set while the terminal, and no program, does the line editing.
	ByLine bool
}

// InputOf reads the state of a terminal's input, and takes none of it.
func InputOf(tty string) (Input, error) {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return Input{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	// Input reaches the line discipline through a work queue. A poll waits for
	// that queue, where the count alone could be falsely zero.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return Input{}, err
	}
	unread, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
	return Input{Unread: unread, ByLine: modes.Lflag&unix.ICANON != 0}, err
}

// Bell writes a bell to a terminal, as the program in it might.
func Bell(tty string) error {
	file, err := os.OpenFile(tty, os.O_WRONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\a")
	return errors.Join(err, file.Close())
}

// Discard drops the input that lies unread on a terminal, and what the other end
// has held back for want of room.
func Discard(ctx context.Context, tty string) error {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	// Only silence says that the other end has no more.
	const silentMillis = 300
	for dropped := make([]byte, 4096); ctx.Err() == nil; {
		if more, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, silentMillis); more == 0 && err == nil {
			return nil
		}
		if n, err := unix.Read(fd, dropped); n <= 0 && !errors.Is(err, unix.EAGAIN) {
			return err
		}
	}
	return ctx.Err()
}

// Foreground reports whether what is typed on the process's terminal goes to it,
// and not to the shell that started it.
func (id ID) Foreground() bool {
	stat, err := id.stat()
	return err == nil && stat.State != "Z" && stat.PGRP == stat.TPGID
}
