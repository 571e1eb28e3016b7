// An HTTP server whose handlers sleep, and ten clients of it. Most of its CPU time is the scheduler's.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ask(url string) {
	client := http.Client{Transport: &http.Transport{}}
	for {
		response, err := client.Get(url)
		check(err)
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	for i := 0; i < 10; i++ {
		go ask("http://" + listener.Addr().String())
	}
	fmt.Println("ready")
	check(http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(10 * time.Millisecond)
	})))
}
