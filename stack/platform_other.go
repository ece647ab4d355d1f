//go:build !linux

package stack

import "syscall"

// endWithParent does nothing: only Linux can signal a child when its parent dies.
func endWithParent(*syscall.SysProcAttr, syscall.Signal) {}

// pathForChild returns dir: only Linux has paths that lead through a descriptor.
func pathForChild(dir string) string { return dir }
