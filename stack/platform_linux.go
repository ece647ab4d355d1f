package stack

import "syscall"

func endWithParent(attr *syscall.SysProcAttr, signal syscall.Signal) { attr.Pdeathsig = signal }

// pathForChild names the directory that a child inherits as its first extra file. Going through the
// descriptor, the child needs no right to enter the directories above, such as root's home.
func pathForChild(string) string { return "/proc/self/fd/3" }
