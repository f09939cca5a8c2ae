# Asks a chat-completions API about each row of a CSV file, and writes the rows with their answers.
# A second run pays only for new and changed texts. The quota holds over all runs, and stops one with exit 75.
name: enrich
params:
  rows: reviews.csv                 # With the columns id and text.
  api: "${API_URL:-http://127.0.0.1:8080}"
  model: default
  requests: 500/min
  tokens: 200000/min
  quota: 2000000
  out: enriched.csv

state: "${out}.state"
failures: {abort_above: 10%}
limits:
  requests: {rate: "${requests}", breaker: {after: 20, pause: 2s, give_up: 5m}}
  tokens:
    rate: "${tokens}"
    quota: "${quota}"
    cost: "#text + 200"             # Never too low: a token for each byte, the instruction, and max_tokens.
    actual: data.usage.total_tokens

stages:
  - read: {path: "${rows}"}
  - name: ask
    fetch:
      url: "${api}/v1/chat/completions"
      headers: {Authorization: "Bearer ${API_KEY:-}"}
      json:
        model: "${model}"
        max_tokens: 100
        messages:
          - {role: system, content: "Say whether the review is positive, negative or mixed. Answer in JSON."}
          - {role: user, content: "{{text}}"}
        response_format:
          type: json_schema
          json_schema:
            name: review
            strict: true
            schema:
              type: object
              properties: {sentiment: {type: string, enum: [positive, negative, mixed]}}
              required: [sentiment]
              additionalProperties: false
      idempotent: true              # A lost answer costs money to ask for again, but does no harm.
      expect: from_json(data.choices[1].message.content).sentiment
      cache: "${out}.cache"
    limit: [requests, tokens]
    timeout: 2m
  - decode
  - transform:
      set: {sentiment: "from_json(data.choices[1].message.content).sentiment"}
      drop: [data, doc, http]
  - write:                          # A changed row is a new item, and the cache still has the answers of the old.
      path: "${out}"
      prune: {at_most: 100%}
