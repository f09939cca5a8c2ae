# From one URL to a table with full-text search. Each later run brings it up to date with the site.
#   weirline run site.yaml --set url=https://docs.example.com/guide/
#   weirline search site.yaml "how do I begin?"
name: site
params:
  url: http://127.0.0.1:8080/
  out: site.db

state: "${out}.state"
stages:
  - crawl: {start: "${url}"}             # It stays within that URL's folder.
  - decode: {html: article, markdown: true, data: text}
  - chunk: {size: 1500, overlap: 100}
  - sqlite:
      path: "${out}"
      table: chunks
      columns: {url: url, title: doc.title, headings: chunk.headings, text: text}
      search: [title, headings, text]
      prune: true
