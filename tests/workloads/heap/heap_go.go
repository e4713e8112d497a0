// Goroutines whose stacks grow and move, and which call the C library's malloc meanwhile.
package main

/*
#include <stdlib.h>

__attribute__((noinline)) long working(long value)
{
	volatile long *block = malloc(64);

	*block = value;
	for (int i = 0; i < 1000000; i++)
		*block ^= i + value;
	value += *block;
	free((void *)block);
	return value;
}
*/
import "C"

import (
	"fmt"
	"runtime"
)

func descend(depth int) int {
	if depth == 0 {
		runtime.GC()
		return 0
	}
	kept := make([]int, 16+depth)
	kept[depth] = int(C.working(C.long(depth)))
	return descend(depth-1) + kept[depth]
}

func main() {
	const goroutines = 8
	results := make(chan int)
	for i := 0; i < goroutines; i++ {
		go func() { results <- descend(100) }()
	}
	sum := 0
	for i := 0; i < goroutines; i++ {
		sum += <-results
	}
	fmt.Println("result of go:", sum)
}
