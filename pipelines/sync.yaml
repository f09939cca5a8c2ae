# Keeps a copy of every account's messages equal to a provider's: it lists them page by page, fetches the new
# ones, and removes those that were deleted. If messages can be edited, give `version` or `refresh` beside `key`.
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
  - name: page                                     # An error inside a 200 must not pass for an empty account.
    transform: {where: 'assert(get("data.items"), "the answer has no list of items")'}
  - name: messages
    transform: {each: data.items, as: message, keep: [account, message.id]}
    key: "{{account}}/{{message.id}}"              # A second run fetches only the new messages.
  - name: get
    fetch:
      url: "${api}/accounts/{{account}}/messages/{{message.id}}"
      headers: *credentials
    limit: [provider, account]
    priority: interactive                          # What is listed is finished before more is listed.
  - decode: {type: application/json}
  - transform: {keep: [account, message.id, data]}
  - write: {path: "${out}", prune: true}
