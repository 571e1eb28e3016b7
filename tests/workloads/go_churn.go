// Goroutines that go down one of two chains of calls, to any depth, and wait there for a moment. Their stacks
// keep growing, and the collector keeps shrinking them.
package main

import (
	"fmt"
	"math/rand"
	"runtime"
	"time"
)

func left(depth int) {
	if depth > 0 {
		left(depth - 1)
	} else {
		time.Sleep(time.Millisecond)
	}
}

func right(depth int, ticks <-chan time.Time) {
	if depth > 0 {
		right(depth-1, ticks)
	} else {
		<-ticks
	}
}

func wander() {
	for {
		left(rand.Intn(4) * 100)
		right(rand.Intn(4)*100, time.After(time.Millisecond))
	}
}

func main() {
	for i := 0; i < 50; i++ {
		go wander()
	}
	fmt.Println("ready")
	for range time.Tick(2 * time.Millisecond) {
		runtime.GC()
	}
}
