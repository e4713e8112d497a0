// Prints what Go's runtime knows of this program's own code, at link-time addresses.
// Each line is "KIND ADDRESS NUMBER FUNCTION FILE", separated by tabs.
package main

import (
	"os"
	"runtime"
	"strconv"
	"unsafe"
)

var (
	output []byte
	bias   uintptr
	pcs    [16]uintptr
	depth  int
	locals [2]uintptr
)

func loadBias() uintptr {
	const atEntry, entryOffset = 9, 24
	auxv, _ := os.ReadFile("/proc/self/auxv")
	program, _ := os.ReadFile("/proc/self/exe")
	word := func(bytes []byte, at int) uintptr { return *(*uintptr)(unsafe.Pointer(&bytes[at])) }
	at := 0
	for word(auxv, at) != atEntry {
		at += 16
	}
	return word(auxv, at+8) - word(program, entryOffset)
}

func emit(kind string, pc uintptr, number int, function, file string) {
	output = append(output, kind+"\t"+strconv.FormatUint(uint64(pc-bias), 16)+"\t"+
		strconv.Itoa(number)+"\t"+function+"\t"+file+"\n"...)
}

//go:noinline
func capture() { depth = runtime.Callers(2, pcs[:]) }
func inner()   { capture() }
func middle()  { inner() }

//go:noinline
func outer() { middle() }

//go:noinline
func recurse(level int) {
	var local [200]byte
	locals[level] = uintptr(unsafe.Pointer(&local))
	if level == 0 {
		recurse(1)
	}
	capture()
}

func printInlinedCalls() {
	outer()
	frames := runtime.CallersFrames(pcs[:depth])
	for i := 0; i < 3; i++ {
		frame, _ := frames.Next()
		emit("inlined", pcs[0]-1, frame.Line, frame.Function, frame.File)
	}
	emit("entry", pcs[depth-1]-1, 0, "-", "-")
}

func printFrameSize() {
	recurse(0) // grows the stack, if it must
	recurse(0)
	emit("frame", pcs[0]-1, int(locals[0]-locals[1]), "-", "-")
}

func printLines(from uintptr, step int) {
	for pc := from; runtime.FuncForPC(pc) != nil; pc += uintptr(step) {
		function := runtime.FuncForPC(pc)
		// Go 1.19 takes the name at offset 0 of its table for none.
		if file, line := function.FileLine(pc); line > 0 && function.Name() != "" {
			emit("line", pc, line, function.Name(), file)
		}
	}
}

func main() {
	bias = loadBias()
	printInlinedCalls()
	printFrameSize()
	printLines(pcs[0], 7)
	printLines(pcs[0], -7)
	os.Stdout.Write(output)
}
