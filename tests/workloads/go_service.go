// A service with an upstream, a pool of workers and a ticker. Each way to serve a request has a faulty twin.
// Usage: go_service UPSTREAM [SLEEPERS]. It prints its port.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

var pricesLock sync.Mutex
var prices = map[string]int{}
var jobs = make(chan chan int)
var served int64

func fetchPrice() int {
	reply, err := http.Get("http://" + os.Args[1]) // line: fetch
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return len(text)
}

func fetchUnderLock(w http.ResponseWriter, r *http.Request) {
	pricesLock.Lock() // line: lock
	defer pricesLock.Unlock()
	prices[r.URL.Path] = fetchPrice()
}

func readUnderLock(w http.ResponseWriter, r *http.Request) {
	pricesLock.Lock()
	price := prices[r.URL.Path]
	pricesLock.Unlock()
	fmt.Fprintln(w, price)
}

func lookUp(results chan int) {
	results <- 1 // line: send
}

// Nobody takes the result, so the goroutine ends only if the channel has room.
func lookUpAndLeave(room int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		go lookUp(make(chan int, room)) // line: go
	}
}

func delegate(w http.ResponseWriter, r *http.Request) {
	result := make(chan int)
	jobs <- result
	fmt.Fprintln(w, <-result)
}

func work() {
	for result := range jobs {
		result <- 1
	}
}

func expirePrices() {
	for range time.Tick(time.Second) {
	}
}

func nap()  { time.Sleep(time.Hour) }
func doze() { time.Sleep(time.Hour) }

// Every fourth one dozes.
func startSleepers(count int) {
	for i := 0; i < count; i++ {
		if i%4 == 0 {
			go doze()
		} else {
			go nap()
		}
	}
}

func reportServed(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintln(w, atomic.LoadInt64(&served))
}

func main() {
	routes := http.NewServeMux()
	routes.HandleFunc("/fetch-under-lock", fetchUnderLock)
	routes.HandleFunc("/read-under-lock", readUnderLock)
	routes.HandleFunc("/leak", lookUpAndLeave(0))
	routes.HandleFunc("/no-leak", lookUpAndLeave(1))
	routes.HandleFunc("/delegate", delegate)
	routes.HandleFunc("/served", reportServed)
	for i := 0; i < 8; i++ {
		go work()
	}
	go expirePrices()
	if len(os.Args) > 2 {
		count, _ := strconv.Atoi(os.Args[2])
		startSleepers(count)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	panic(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes.ServeHTTP(w, r)
		atomic.AddInt64(&served, 1)
	})))
}
