# Puts a list of URLs on a queue, and waits while that is full. scripts/cluster runs all three files.
name: producer
params:
  nats: nats://127.0.0.1:4222
  urls: urls.txt

stages:
  - read: {path: "${urls}", format: lines, field: url}
  - nats_write: {url: "${nats}", stream: pages, max_items: 10000}
