// Calls descend 10,010 times, on stacks that have to grow many times over.
package main

//go:noinline
func descend(depth int) int {
	var ballast [64]int
	ballast[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + ballast[(depth+1)%64]
}

func main() {
	done := make(chan int)
	for i := 0; i < 10; i++ {
		go func() { done <- descend(1000) }()
		<-done
	}
}
