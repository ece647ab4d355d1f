package rig

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const ticksPerSecond = 100 // USER_HZ on Linux

// PerProcess holds a figure for each process of the stack, by name. Without Linux's /proc they are all 0.
type PerProcess map[string]float64

// Total returns the sum of the figures.
func (p PerProcess) Total() (total float64) {
	for _, figure := range p {
		total += figure
	}
	return total
}

// Since returns how much each figure has grown.
func (p PerProcess) Since(before PerProcess) PerProcess {
	grown := PerProcess{}
	for name, figure := range p {
		grown[name] = figure - before[name]
	}
	return grown
}

// CPU returns the seconds that each process has used, with its descendants.
func (r *Rig) CPU() PerProcess { return r.perProcess(treeCPU) }

// PeakRSS returns the peak resident megabytes of the largest in each process's tree.
func (r *Rig) PeakRSS() PerProcess {
	return r.perProcess(func(pid string) float64 { return largestMB(pid, "VmHWM:") })
}

// RSS is PeakRSS for the present moment.
func (r *Rig) RSS() PerProcess {
	return r.perProcess(func(pid string) float64 { return largestMB(pid, "VmRSS:") })
}

// OtherCPU returns the busy seconds of the machine, stolen time included, less those of this program and its stack.
func OtherCPU() float64 {
	f := strings.Fields(read("/proc/stat"))
	if len(f) < 9 {
		return 0
	}
	return sum(f[1], f[2], f[3], f[6], f[7], f[8])/ticksPerSecond - treeCPU(strconv.Itoa(os.Getpid()))
}

// OwnCPU returns the seconds that this program has used.
func OwnCPU() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// OwnRSS returns this program's resident megabytes.
func OwnRSS() float64 { return statusMB("self", "VmRSS:") }

// LoadAverage returns the machine's load over the last minute.
func LoadAverage() string {
	load, _, _ := strings.Cut(read("/proc/loadavg"), " ")
	return load
}

func (r *Rig) perProcess(measure func(pid string) float64) PerProcess {
	figures := PerProcess{}
	for name, process := range r.processes {
		figures[name] = measure(strconv.Itoa(process.PID()))
	}
	return figures
}

func read(path string) string {
	text, _ := os.ReadFile(path) // a process may exit while we look
	return strings.TrimSpace(string(text))
}

func sum(fields ...string) (total float64) {
	for _, field := range fields {
		n, _ := strconv.ParseFloat(strings.TrimSpace(field), 64)
		total += n
	}
	return total
}

// tree returns the CPU ticks, reaped children included, of a process and each of its descendants.
func tree(root string) PerProcess {
	ticks, children := map[string]float64{}, map[string][]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat := read(file)
		if f := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(f) > 14 {
			pid := filepath.Base(filepath.Dir(file))
			ticks[pid] = sum(f[11:15]...) // utime, stime, cutime, cstime
			children[f[1]] = append(children[f[1]], pid)
		}
	}
	found := PerProcess{}
	for todo := []string{root}; len(todo) > 0; todo = append(todo[1:], children[todo[0]]...) {
		found[todo[0]] = ticks[todo[0]]
	}
	return found
}

func treeCPU(root string) float64 { return tree(root).Total() / ticksPerSecond }

func largestMB(root, field string) (largest float64) {
	for pid := range tree(root) {
		largest = max(largest, statusMB(pid, field))
	}
	return largest
}

func statusMB(pid, field string) float64 {
	_, rest, _ := strings.Cut(read("/proc/"+pid+"/status"), field)
	kb, _, _ := strings.Cut(rest, "kB")
	return math.Round(sum(kb) / 1024)
}
