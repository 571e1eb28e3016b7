// Two functions take turns to allocate, and so keep the collector busy. For each byte read, it prints how long
// each has run.
package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

var kept [4096][]*int

func allocate(rounds int) {
	for i := 0; i < rounds; i++ {
		kept[i%len(kept)] = make([]*int, 32)
	}
}

//go:noinline
func short() { allocate(3000) }

//go:noinline
func long() { allocate(7000) }

func timed(function func(), total *int64) {
	began := time.Now()
	function()
	atomic.AddInt64(total, int64(time.Since(began)))
}

func main() {
	var shortNs, longNs int64
	go func() {
		for {
			timed(short, &shortNs)
			timed(long, &longNs)
		}
	}()
	fmt.Println("ready")
	for question := make([]byte, 1); ; fmt.Println(atomic.LoadInt64(&shortNs), atomic.LoadInt64(&longNs)) {
		if _, err := os.Stdin.Read(question); err != nil {
			return
		}
	}
}
