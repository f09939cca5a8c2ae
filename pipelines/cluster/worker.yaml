# Turns pages from one queue into chunks on another. Run it on as many machines as you like.
name: worker
params:
  nats: nats://127.0.0.1:4222
  rate: 200/s       # For all workers together.
  until: empty      # or stopped
  ack_wait: 30s

limits:
  site: {rate: "${rate}", shared: "${nats}"}

stages:
  - nats_read: {url: "${nats}", stream: pages, until: "${until}", ack_wait: "${ack_wait}"}
  - fetch: {url: "{{url}}"}
    limit: site
    buffer: 16      # What waits here is kept from other workers.
  - decode: {html: text}
  - chunk: {size: 1000, overlap: 100}
  - transform:
      keep: [url, doc.title, chunk.index, text]
  - nats_write: {url: "${nats}", stream: chunks, max_items: 100000}
