package main

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// In characters.
const size, overlap = 1000, 100

const spaces = " \t\n\f\r"

var boundaries = []string{"\n\n", ".\n", ". ", "\n", " "}

func isSpace(letter byte) bool {
	return letter <= ' ' && (letter == ' ' || letter >= '\t' && letter <= '\r')
}

// A chunker cuts text, which ends in no white space, at the best boundary in reach.
type chunker struct {
	text        string
	start, stop int
}

// The bytes that the first `size` characters take.
func reach(text string) int {
	count := 0
	for at := range text {
		if count == size {
			return at
		}
		count++
	}
	return len(text)
}

// Where the whole words at the end of the last chunk begin.
func (c *chunker) overlapStart(fresh int) int {
	from := c.stop
	for count := 0; count < overlap && from > c.start+1; count++ {
		_, width := utf8.DecodeLastRuneInString(c.text[:from])
		from -= width
	}
	for ; from < c.stop; from++ {
		if from > 0 && isSpace(c.text[from-1]) && !isSpace(c.text[from]) {
			return from
		}
	}
	return fresh
}

func (c *chunker) next(chunk *string) bool {
	fresh := len(c.text) - len(strings.TrimLeft(c.text[c.stop:], spaces))
	if fresh == len(c.text) {
		return false
	}
	start := c.overlapStart(fresh)
	stop := start + reach(c.text[start:])
	if stop <= fresh {
		start, stop = fresh, fresh+reach(c.text[fresh:])
	}
	if stop < len(c.text) {
		for _, boundary := range boundaries {
			if at := strings.LastIndex(c.text[fresh:stop], boundary); at >= 0 {
				stop = fresh + at + len(boundary)
				break
			}
		}
	}
	*chunk = strings.TrimRight(c.text[start:stop], spaces)
	c.start, c.stop = start, start+len(*chunk)
	return true
}

// As len(strings.Fields(text)), with no allocation.
func countWords(text string) (words int) {
	inWord := false
	for _, letter := range text {
		space := letter < utf8.RuneSelf && isSpace(byte(letter)) || letter >= utf8.RuneSelf && unicode.IsSpace(letter)
		if !space && !inWord {
			words++
		}
		inWord = !space
	}
	return words
}
