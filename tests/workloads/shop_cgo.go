// A goroutine blocks in C.
package main

/*
#include <unistd.h>

__attribute__((noinline)) static int wait_in_c(void)
{
    char byte;
    return read(0, &byte, 1) + 1;
}
*/
import "C"
import "fmt"

//go:noinline
func take() {
	fmt.Println("ready")
	C.wait_in_c()
}

func main() {
	take()
}
