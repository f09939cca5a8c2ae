// The job of pipelines/ingest.yaml, on x/net/html's streaming tokenizer. It prints JSON Lines.
//
// Usage: go_ingest URLS
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"os"
	"unicode/utf8"

	"../crawl"
)

type record struct {
	URL string `json:"url"`
	Doc struct {
		Title string `json:"title"`
	} `json:"doc"`
	Chunk struct {
		Index int `json:"index"`
	} `json:"chunk"`
	Text      string `json:"text"`
	WordCount int    `json:"word_count"`
}

func newHandler() crawl.Handler {
	var page page
	return func(url string, body io.Reader, out *bytes.Buffer) error {
		if err := page.read(body); err != nil {
			return err
		}
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		row := record{URL: url}
		row.Doc.Title = page.title
		chunks := chunker{text: string(page.text)}
		for ; chunks.next(&row.Text); row.Chunk.Index++ {
			if len(row.Text) <= 20*utf8.UTFMax && utf8.RuneCountInString(row.Text) <= 20 {
				continue
			}
			row.WordCount = countWords(row.Text)
			if err := encoder.Encode(&row); err != nil {
				return err
			}
		}
		return nil
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go_ingest URLS")
	}
	crawl.Run(os.Args[1], 16, newHandler)
}
