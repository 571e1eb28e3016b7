// One goroutine blocks in a system call and another computes.
package main

import (
	"fmt"
	"syscall"
)

type Queue struct{ buffer []byte }

var sink int

func (queue *Queue) poll() {
	syscall.Read(0, queue.buffer) // line: poll
}

//go:noinline
func (queue *Queue) take() {
	fmt.Println("ready")
	queue.poll() // line: take
}

//go:noinline
func tally() {
	for i := 0; i < 100000; i++ {
		sink += i
	}
}

func main() {
	go func() {
		for {
			tally()
		}
	}()
	(&Queue{make([]byte, 1)}).take()
}
