// hot_go MS [FILE]: computes for that long at each line of input, beside a sleeping goroutine.
// It writes Go's own profile of that to FILE.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime/pprof"
	"sort"
	"strconv"
	"time"
)

var sum int

func mix(i int) int {
	return i*i%7 + i*i%11 + i*i%13 // line: inlined
}

//go:noinline
func heavy(count int) (total int) {
	for i := 0; i < count; i++ {
		total += mix(i) // line: heavy
	}
	return
}

//go:noinline
func größe(count int) (total int) {
	for i := 0; i < count; i++ {
		total += mix(i) // line: light
	}
	return
}

func outer() {
	sum += heavy(30000)                                               // line: outer
	sum += sort.Search(1, func(int) bool { return größe(10000) > 0 }) // line: callback
}

func doze() {
	time.Sleep(time.Hour) // line: doze
}

func main() {
	ms, _ := strconv.Atoi(os.Args[1])
	go doze()
	time.Sleep(10 * time.Millisecond)
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if len(os.Args) > 2 {
			file, _ := os.Create(os.Args[2])
			pprof.StartCPUProfile(file)
		}
		for end := time.Now().Add(time.Duration(ms) * time.Millisecond); time.Now().Before(end); {
			outer()
		}
		pprof.StopCPUProfile()
		fmt.Println("done")
	}
}
