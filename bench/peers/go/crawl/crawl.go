// Package crawl is the fetching and the writing that the Go jobs share.
package crawl

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"sync"
)

// A Handler turns a response's body into output. Each worker has its own, so it may keep buffers.
type Handler func(url string, body io.Reader, out *bytes.Buffer) error

func fetch(client *http.Client, url string, handle Handler, out *bytes.Buffer) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return handle(url, response.Body, out)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Run fetches each URL that a file lists, and writes what the handlers make to standard output.
func Run(path string, workers int, newHandler func() Handler) {
	list, err := os.Open(path)
	must(err)
	defer list.Close()

	// By default only two connections to a host are kept.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	stdout := bufio.NewWriterSize(os.Stdout, 256<<10)
	urls := make(chan string, 64)
	var writing sync.Mutex
	var running sync.WaitGroup
	running.Add(workers)
	for worker := 0; worker < workers; worker++ {
		go func() {
			defer running.Done()
			handle := newHandler()
			var out bytes.Buffer
			for url := range urls {
				must(fetch(client, url, handle, &out))
				writing.Lock()
				_, err := out.WriteTo(stdout)
				writing.Unlock()
				must(err)
			}
		}()
	}
	lines := bufio.NewScanner(list)
	for lines.Scan() {
		urls <- lines.Text()
	}
	must(lines.Err())
	close(urls)
	running.Wait()
	must(stdout.Flush())
}
