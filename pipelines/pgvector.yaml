# Embeds the changed rows of one PostgreSQL table into another, and removes the chunks of deleted rows.
#   DATABASE_URL=postgresql://me@localhost/shop weirline run pgvector.yaml
#   DATABASE_URL=postgresql://me@localhost/shop weirline search pgvector.yaml "a question"
name: pgvector
params:
  embeddings: https://api.openai.com/v1/embeddings
  model: text-embedding-3-small

state: pgvector.state
limits:
  provider: {concurrency: 8, rate: 3000/min, breaker: true}

stages:
  - postgres_read:
      url: "${DATABASE_URL}"
      query: SELECT id, title, body AS text, md5((title, body)::text) AS version FROM documents WHERE body <> ''
    key: "{{id}}"
    version: "{{version}}"
  - chunk: {size: 1500, overlap: 100}
  - embed:
      url: "${embeddings}"
      model: "${model}"
      api_key: "${OPENAI_API_KEY:-}"
      cache: {path: pgvector.vectors}    # So a changed row pays only for its changed chunks.
    limit: provider
  - postgres:                            # After CREATE EXTENSION vector, the column is a vector, and else real[].
      url: "${DATABASE_URL}"
      table: chunks
      columns: {document: id, title: title, position: chunk.index, text: text, embedding: embedding}
      search: [title, text]
      replace_by: document
      prune: true
