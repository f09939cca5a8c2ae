# Copies every account's messages from a provider: it lists them page by page, and fetches each one.
name: sync
params:
  accounts: accounts.txt
  api: "${API_URL:-http://127.0.0.1:8080}"
  out: messages.jsonl

state: "${out}.state"
failures: {abort_above: 10%}
limits:
  provider: {concurrency: 16, rate: 100/s, breaker: {after: 20, pause: 2s, give_up: 5m}}
  account: {concurrency: 4, per: "{{account}}"}    # One large account cannot take every call.

stages:
  - read: {path: "${accounts}", format: lines, field: account}
  - name: list
    fetch:
      url: "${api}/accounts/{{account}}/messages"
      headers: &credentials {Authorization: "Bearer ${API_KEY:-}"}
      pages: {next: next, param: cursor}
    limit: [provider, account]
  - decode: {type: application/json}
  - transform: {each: data.items, as: message, keep: [account, message.id]}
    key: "{{account}}/{{message.id}}"              # A second run fetches only the new messages.
  - name: get
    fetch:
      url: "${api}/accounts/{{account}}/messages/{{message.id}}"
      headers: *credentials
    limit: [provider, account]
    priority: interactive                          # What is listed is finished before more is listed.
  - decode: {type: application/json}
  - transform: {keep: [account, message.id, data]}
  - write: {path: "${out}"}
