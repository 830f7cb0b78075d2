//go:build !linux

package testenv

import "syscall"

func ownAutogroup() *syscall.SysProcAttr { return nil }
