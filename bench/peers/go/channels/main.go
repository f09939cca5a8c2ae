// The engine's workload on Go's channels. It repeats for SECONDS, and prints the sum and the time an item.
//
// Usage: go_channels ITEMS STEPS BUFFER WORKERS SECONDS
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"time"
)

// The same function as in workload.hpp.
func churn(number uint64, steps int) uint64 {
	for step := 0; step < steps; step++ {
		number = (number ^ number>>29) * 0x9E3779B97F4A7C15
	}
	return number + 1
}

func stage(in <-chan uint64, steps, workers int) chan uint64 {
	out := make(chan uint64, cap(in))
	var running sync.WaitGroup
	running.Add(workers)
	for worker := 0; worker < workers; worker++ {
		go func() {
			defer running.Done()
			for number := range in {
				out <- churn(number, steps)
			}
		}()
	}
	go func() {
		running.Wait()
		close(out)
	}()
	return out
}

func run(items uint64, steps, buffer, workers int) (sum uint64) {
	numbers := make(chan uint64, buffer)
	go func() {
		for number := uint64(0); number < items; number++ {
			numbers <- number
		}
		close(numbers)
	}()
	for number := range stage(stage(stage(numbers, steps, workers), steps, workers), steps, workers) {
		sum += number
	}
	return sum
}

func main() {
	var items uint64
	var steps, buffer, workers int
	var seconds float64
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &items, &steps, &buffer, &workers, &seconds); err != nil {
		log.Fatal("usage: go_channels ITEMS STEPS BUFFER WORKERS SECONDS")
	}
	// The first run warms up, as Google Benchmark's trial runs do.
	sum := run(items, steps, buffer, workers)
	start := time.Now()
	done := uint64(0)
	for ; done == 0 || time.Since(start).Seconds() < seconds; done += items {
		if run(items, steps, buffer, workers) != sum {
			log.Fatal("the sum is wrong")
		}
	}
	fmt.Println(sum, float64(time.Since(start).Nanoseconds())/float64(done))
}
