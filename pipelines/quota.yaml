# Calls an API that has a quota, once for each id. Each of the five limits answers a different question.
name: quota
params:
  ids: ids.txt
  api: "${API_URL:-http://127.0.0.1:8080}"
  rate: 50/s
  out: answers.jsonl

deadline: 30m                       # 5. Total time. 10,000 ids at 50/s need 200 s.
limits:
  api:
    rate: "${rate}"                 # 2. Calls a second, retries included: the quota.
    breaker: {after: 20, pause: 2s, give_up: 5m}

stages:
  - read: {path: "${ids}", format: lines, field: id}
  - fetch: {url: "${api}/items/{{id}}"}
    limit: api
    concurrency: 32                 # 1. Calls at once: 50/s × a slow answer's 0.5 s, and some to spare.
    buffer: 100                     # 3. Ids that wait.
    timeout: 10s
    retry: {attempts: 5, budget: 20%, queue: 100, within: 10m}    # 4. Retries.
  - decode: {type: application/json}
  - transform: {keep: [id, data]}
  - write: {path: "${out}"}
