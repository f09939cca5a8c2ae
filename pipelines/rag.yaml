# From a sitemap to a table with full-text search and vectors. A second run pays only for changed pages.
#   weirline run rag.yaml --set sitemap=https://example.com/sitemap.xml
#   sqlite3 rag.db "SELECT url, chunks.text FROM chunks_search('word') JOIN chunks ON chunks.rowid = chunks_search.rowid ORDER BY rank"
name: rag
params:
  sitemap: http://127.0.0.1:8080/sitemap.xml
  embeddings: https://api.openai.com/v1/embeddings
  model: text-embedding-3-small
  out: rag.db

state: "${out}.state"
limits:
  polite: {concurrency: 8, per: host}
  provider: {concurrency: 8, rate: 3000/min, breaker: true}

stages:
  - read: {records: [{url: "${sitemap}"}]}
  - {name: get-sitemap, fetch: {}}
  - {name: parse-sitemap, decode: {}}
  - name: entries                        # A maintenance page must not pass for an empty site.
    transform: &only-sitemaps {where: 'assert(get("sitemap") and not get("text"), "the page is not a sitemap")'}

  # An index lists further sitemaps.
  - {name: get-listed, when: sitemap.index, fetch: {url: "{{sitemap.loc}}"}, limit: polite}
  - {name: parse-listed, decode: {}}
  - {name: listed-entries, transform: *only-sitemaps}

  - {name: own-entries, from: entries, when: otherwise, transform: {keep: [sitemap]}}
  - name: pages
    from: [own-entries, listed-entries]
    transform: {set: {url: sitemap.loc}, keep: [url, sitemap]}
    key: "{{sitemap.loc}}"
    version: "{{sitemap.lastmod}}"

  - {name: get-page, fetch: {}, limit: polite}
  - {name: article, decode: {html: article, markdown: true}}
  - chunk: {size: 1500, overlap: 100}
  - embed:                               # Without this stage and its column, search is by words alone.
      url: "${embeddings}"
      model: "${model}"
      api_key: "${OPENAI_API_KEY:-}"
      cache: {path: "${out}.vectors"}    # So a changed page pays only for its changed chunks.
    limit: provider
  - sqlite:
      path: "${out}"
      table: chunks
      columns: {url: url, title: doc.title, headings: chunk.headings, position: chunk.index, text: text, embedding: embedding}
      search: [title, text]
      replace_by: url
      prune: true
