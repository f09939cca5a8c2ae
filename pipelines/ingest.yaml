# Fetches a list of pages, and writes their text in chunks that are ready to embed.
name: ingest
params:
  urls: urls.txt
  out: chunks.jsonl

stages:
  - read: {path: "${urls}", format: lines, field: url}
  - fetch: {url: "{{url}}"}
    concurrency: 16
    buffer: 64
  - decode: {html: text}
    concurrency: cores
    buffer: 8MiB
  - chunk: {size: 1000, overlap: 100}
  - transform:
      where: len(text) > 20
      set: {word_count: words(text)}
      keep: [url, doc.title, chunk.index, text, word_count]
  - write: {path: "${out}"}
