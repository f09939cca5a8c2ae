# Reads a crawl's WARC files, and writes the text of each page in chunks that are ready to embed.
name: crawl-archive
params:
  archive: crawl.warc.gz     # a file, a glob or a folder
  out: chunks.jsonl

stages:
  - read: {path: "${archive}", format: files}
  - decode: {html: text, data: text, unsupported: skip}
  - transform:     # A crawl also holds scripts and style sheets.
      where: doc.type ~= "text/css" and not string.find(doc.type, "javascript")
  - chunk: {size: 1000, overlap: 100}
  - transform:
      keep: [path, doc, chunk.index, text]
  - write: {path: "${out}"}
