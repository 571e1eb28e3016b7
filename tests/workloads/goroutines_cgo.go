// Built with goroutines.go, it adds a goroutine that waits in a call back from C.
package main

// void callBack(void);
// static void viaC(void) { callBack(); }
import "C"

//export callBack
func callBack() { <-make(chan int) }

func init() {
	starters = append(starters, func() { C.viaC() })
}
