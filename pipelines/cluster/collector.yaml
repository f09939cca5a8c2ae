# Writes each chunk once, however often it was delivered.
name: collector
params:
  nats: nats://127.0.0.1:4222
  out: chunks.jsonl
  until: empty      # or stopped
  ack_wait: 30s

state: "${out}.state"
stages:
  - nats_read: {url: "${nats}", stream: chunks, until: "${until}", ack_wait: "${ack_wait}", max_pending: 10000}
  - write: {path: "${out}"}
