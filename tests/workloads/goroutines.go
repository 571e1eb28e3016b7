// Goroutines that wait for good, in every way. Once they all do, it writes runtime.Stack's account of them to
// "stacks.txt", and what each waits on to "objects.json".
package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"sync"
	"time"
)

type Ledger struct {
	entries int
	lock    sync.Mutex
}

var ledger Ledger
var prices sync.RWMutex
var starters []func()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (l *Ledger) post() { l.lock.Lock(); l.entries++ }

func lockOnHeap(lock *sync.Mutex)  { lock.Lock() }
func changePrices()                { prices.Lock() }
func readPrices()                  { prices.RLock() }
func join(group *sync.WaitGroup)   { group.Wait() }
func receive(orders chan int)      { <-orders }
func send(results chan int)        { results <- 1 }
func receiveNil()                  { <-(chan int)(nil) }
func nap()                         { time.Sleep(time.Hour) }
func accept(listener net.Listener) { listener.Accept() }
func read(connection net.Conn)     { connection.Read(make([]byte, 1)) }

func write(connection net.Conn) {
	for block := make([]byte, 1<<20); ; {
		connection.Write(block)
	}
}

func choose(first, second chan int) {
	select {
	case <-first:
	case <-second:
	}
}

func awaitSignal(condition *sync.Cond) {
	condition.L.Lock()
	condition.Wait()
}

func descend(depth int, orders chan int) {
	if depth == 0 {
		<-orders
	}
	descend(depth-1, orders)
}

func fault(nowhere *int, orders chan int) {
	defer func() { <-orders }()
	*nowhere = 1
}

func connect(network, address string) (net.Listener, net.Conn) {
	listener, err := net.Listen(network, address)
	check(err)
	connection, err := net.Dial(network, listener.Addr().String())
	check(err)
	return listener, connection
}

// The same twice, as one of them may be waiting only for the collector.
func stacksWhenAllWait() []byte {
	busy := regexp.MustCompile(`(?m)^goroutine \d+ \[(runn|syscall)`)
	for previous := ""; ; time.Sleep(20 * time.Millisecond) {
		text := make([]byte, 1<<20)
		text = text[:runtime.Stack(text, true)]
		others := regexp.MustCompile(`(?s)\n\n.*`).Find(text)
		if !busy.Match(others) && string(others) == previous {
			return others
		}
		previous = string(others)
	}
}

func main() {
	heapLock, group := new(sync.Mutex), new(sync.WaitGroup)
	orders, results := make(chan int), make(chan int)
	ledger.lock.Lock()
	heapLock.Lock()
	prices.RLock()
	group.Add(1)
	silent, reader := connect("tcp", "127.0.0.1:0")
	deaf, writer := connect("unix", "deaf.sock") // TCP would find a little more room later
	unused, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	for i := 0; i < 2; i++ {
		go ledger.post()
		go lockOnHeap(heapLock)
		go join(group)
		go receive(orders)
		go send(results)
	}
	go changePrices()
	stacksWhenAllWait()
	go readPrices()
	go receiveNil()
	go choose(make(chan int), make(chan int))
	go awaitSignal(sync.NewCond(new(sync.Mutex)))
	go nap()
	go accept(unused)
	go read(reader)
	go write(writer)
	go descend(40, orders)
	go fault(nil, orders)
	for _, start := range starters {
		go start()
	}

	check(os.WriteFile("stacks.txt", stacksWhenAllWait(), 0o644))
	objects, _ := json.Marshal(map[string]string{
		"main.(*Ledger).post": fmt.Sprintf("%p", &ledger.lock),
		"main.lockOnHeap":     fmt.Sprintf("%p", heapLock),
		"main.changePrices":   fmt.Sprintf("%p", &prices),
		"main.readPrices":     fmt.Sprintf("%p", &prices),
		"main.join":           fmt.Sprintf("%p", group),
		"main.receive":        fmt.Sprintf("%p", orders),
		"main.send":           fmt.Sprintf("%p", results),
		"main.accept":         unused.Addr().String(),
		"main.read":           silent.Addr().String(),
	})
	check(os.WriteFile("objects.json", objects, 0o644))
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
	runtime.KeepAlive(silent)
	runtime.KeepAlive(deaf)
}
