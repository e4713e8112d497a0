// markers_go COUNT: concurrent calls whose stacks move, at the entry and while they run.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

//go:noinline
func descend(depth int) int {
	var frame [128]int
	frame[depth%128] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[depth%128]
}

// The frame is larger than a new goroutine's stack, so the entry runs twice.
//
//go:noinline
func handle(n int) int {
	var frame [4096]int
	frame[n%4096] = descend(200)
	time.Sleep(2 * time.Millisecond)
	return frame[n%4096] + n
}

func main() {
	const concurrent = 4
	count, _ := strconv.Atoi(os.Args[1])
	results := make(chan int)
	checksum := 0
	for n := 0; n < count; n += concurrent {
		for i := 0; i < concurrent; i++ {
			go func(n int) { results <- handle(n) }(n + i)
		}
		for i := 0; i < concurrent; i++ {
			checksum += <-results
		}
	}
	fmt.Println("checksum", checksum)
}
