package main

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

type gap int

const (
	noGap gap = iota
	space
	line
	paragraph
)

var gapText = [...]string{"", " ", "\n", "\n\n"}

func gapAround(tag atom.Atom) gap {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Pre, atom.Blockquote, atom.Table,
		atom.Ul, atom.Ol, atom.Dl, atom.Hr, atom.Figure, atom.Section, atom.Article, atom.Aside, atom.Header,
		atom.Footer, atom.Main, atom.Nav:
		return paragraph
	case atom.Br, atom.Div, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Caption, atom.Figcaption, atom.Address,
		atom.Details, atom.Summary, atom.Form, atom.Option:
		return line
	case atom.Td, atom.Th, atom.Button, atom.Select, atom.Input, atom.Svg:
		return space
	}
	return noGap
}

func isUnseen(tag atom.Atom, tokens *html.Tokenizer, hasAttribute bool) bool {
	switch tag {
	case atom.Script, atom.Style, atom.Title, atom.Template, atom.Noscript, atom.Iframe:
		return true
	// No end tag would end the hiding of these.
	case atom.Br, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta:
		return false
	}
	for hasAttribute {
		var key, value []byte
		key, value, hasAttribute = tokens.TagAttr()
		if string(key) == "hidden" || string(key) == "style" &&
			bytes.Contains(bytes.ReplaceAll(value, []byte(" "), nil), []byte("display:none")) {
			return true
		}
	}
	return false
}

// A page is the title and the visible text of some HTML. It keeps its buffer from one read to the next.
type page struct {
	title   string
	text    []byte
	pending gap
}

func (p *page) widen(to gap) {
	if to > p.pending {
		p.pending = to
	}
}

func (p *page) addVerbatim(text []byte) {
	if p.pending >= line {
		p.text = bytes.TrimRight(p.text, spaces)
	}
	if p.pending != noGap && len(p.text) > 0 {
		p.text = append(p.text, gapText[p.pending]...)
	}
	p.pending = noGap
	p.text = append(p.text, text...)
}

func (p *page) addCollapsed(text []byte) {
	for start := 0; start < len(text); {
		if isSpace(text[start]) {
			p.widen(space)
			start++
			continue
		}
		// Single spaces between words are copied along with them.
		end := start + 1
		for end < len(text) && (!isSpace(text[end]) || text[end] == ' ' && end+1 < len(text) && !isSpace(text[end+1])) {
			end++
		}
		p.addVerbatim(text[start:end])
		start = end
	}
}

func (p *page) read(body io.Reader) error {
	*p = page{text: p.text[:0]}
	tokens := html.NewTokenizer(body)
	var unseen atom.Atom
	unseenDepth, preDepth := 0, 0
	for {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			p.text = bytes.TrimRight(p.text, spaces)
			if tokens.Err() == io.EOF {
				return nil
			}
			return tokens.Err()
		case html.TextToken:
			switch {
			case unseenDepth == 0 && preDepth == 0:
				p.addCollapsed(tokens.Text())
			case unseenDepth == 0:
				p.addVerbatim(tokens.Text())
			case unseen == atom.Title && p.title == "":
				words := strings.FieldsFunc(string(tokens.Text()), func(letter rune) bool { return letter <= ' ' })
				p.title = strings.Join(words, " ")
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, hasAttribute := tokens.TagName()
			tag := atom.Lookup(name)
			step := 0
			if kind == html.StartTagToken {
				step = 1
			} else if kind == html.EndTagToken {
				step = -1
			}
			switch {
			case unseenDepth > 0:
				if tag == unseen {
					unseenDepth += step
				}
			case step == 1 && isUnseen(tag, tokens, hasAttribute):
				unseen, unseenDepth = tag, 1
			default:
				p.widen(gapAround(tag))
				if tag == atom.Pre && preDepth+step >= 0 {
					preDepth += step
				}
			}
		}
	}
}
