// Usage: stacks_go chain MS. The "chain" of stacks.c, for MS of wall time.
package main

import (
	"log"
	"os"
	"time"
)

var sink uint64

//go:noinline
func hot() {
	for left := 500000; left > 0; left-- { sink++ } // line: hot
}

func inlined() {
	hot() // line: inlined
	sink++
}

//go:noinline
func outer(end time.Time) {
	for time.Now().Before(end) {
		inlined() // line: outer
	}
}

func main() {
	span, err := time.ParseDuration(os.Args[len(os.Args)-1] + "ms")
	if err != nil {
		log.Fatal("usage: stacks_go chain MS")
	}
	outer(time.Now().Add(span))
}
