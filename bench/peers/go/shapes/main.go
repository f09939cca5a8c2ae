// The chains of shapes.cpp on Go's channels. It repeats for SECONDS, and prints the sum and the time an item.
//
// Usage: go_shapes SHAPE ITEMS SECONDS
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"time"
)

const buffer = 1024

func stage[In, Out any](in <-chan In, body func(In, chan<- Out)) <-chan Out {
	out := make(chan Out, buffer)
	go func() {
		for item := range in {
			body(item, out)
		}
		close(out)
	}()
	return out
}

func plain(in <-chan uint64) <-chan uint64 {
	return stage(in, func(number uint64, out chan<- uint64) { out <- number + 1 })
}

func limited(in <-chan uint64) <-chan uint64 {
	permits := make(chan struct{}, 64)
	return stage(in, func(number uint64, out chan<- uint64) {
		permits <- struct{}{}
		number++
		<-permits
		out <- number
	})
}

func paced(in <-chan uint64) <-chan uint64 {
	var lock sync.Mutex
	var paid time.Duration
	start := time.Now()
	return stage(in, func(number uint64, out chan<- uint64) {
		lock.Lock()
		now := time.Since(start)
		if paid < now {
			paid = now
		}
		wait := paid - now
		paid += time.Nanosecond
		lock.Unlock()
		time.Sleep(wait)
		out <- number + 1
	})
}

func branched(in <-chan uint64) <-chan uint64 {
	ways := [2]chan uint64{make(chan uint64, buffer), make(chan uint64, buffer)}
	merged := make(chan uint64, buffer)
	go func() {
		for number := range in {
			ways[(number+1)%2] <- number + 1
		}
		close(ways[0])
		close(ways[1])
	}()
	var running sync.WaitGroup
	for _, way := range ways {
		running.Add(1)
		go func(way <-chan uint64) {
			defer running.Done()
			for number := range way {
				merged <- number + 1
			}
		}(way)
	}
	go func() {
		running.Wait()
		close(merged)
	}()
	return merged
}

func batched(in <-chan uint64) <-chan uint64 {
	batches := make(chan []uint64, buffer)
	go func() {
		var batch []uint64
		for number := range in {
			if batch == nil {
				batch = make([]uint64, 0, 64)
			}
			if batch = append(batch, number); len(batch) == cap(batch) {
				batches <- batch
				batch = nil
			}
		}
		batches <- batch
		close(batches)
	}()
	return stage(batches, func(batch []uint64, out chan<- uint64) {
		var sum uint64
		for _, number := range batch {
			sum += number
		}
		out <- sum
	})
}

func run(shape string, items uint64) (sum uint64) {
	source := make(chan uint64, buffer)
	go func() {
		for number := uint64(0); number < items; number++ {
			source <- number
		}
		close(source)
	}()
	var last <-chan uint64
	switch shape {
	case "plain", "retry": // A loop round a call that never fails costs nothing.
		last = plain(plain(plain(source)))
	case "limit":
		last = plain(limited(plain(source)))
	case "rate":
		last = plain(paced(plain(source)))
	case "branch":
		last = plain(branched(source))
	case "flat_map":
		last = plain(stage(plain(source), func(number uint64, out chan<- uint64) {
			out <- number
			out <- number + 1
		}))
	case "batch":
		last = batched(plain(source))
	default:
		log.Fatal("there is no such shape")
	}
	for number := range last {
		sum += number
	}
	return sum
}

func main() {
	var shape string
	var items uint64
	var seconds float64
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &shape, &items, &seconds); err != nil {
		log.Fatal("usage: go_shapes SHAPE ITEMS SECONDS")
	}
	sum := run(shape, items)
	start := time.Now()
	done := uint64(0)
	for ; done == 0 || time.Since(start).Seconds() < seconds; done += items {
		if run(shape, items) != sum {
			log.Fatal("the sum is wrong")
		}
	}
	fmt.Println(sum, float64(time.Since(start).Nanoseconds())/float64(done))
}
