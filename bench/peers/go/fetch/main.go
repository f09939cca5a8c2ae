// Fetches a list of URLs, and prints their bodies.
//
// Usage: go_fetch URLS CONCURRENCY
package main

import (
	"bytes"
	"io"
	"log"
	"os"
	"strconv"

	"../crawl"
)

func copyBody(_ string, body io.Reader, out *bytes.Buffer) error {
	_, err := out.ReadFrom(body)
	return err
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go_fetch URLS CONCURRENCY")
	}
	workers, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	crawl.Run(os.Args[1], workers, func() crawl.Handler { return copyBody })
}
