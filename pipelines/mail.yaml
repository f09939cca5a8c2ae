# Reads mail, and writes the text of each message and attachment in chunks that are ready to embed.
name: mail
params:
  mail: mail.mbox     # an mbox file, a glob, or a folder of messages or any other documents
  out: chunks.jsonl

stages:
  - read: {path: "${mail}", format: files}
  - decode: {data: text, unsupported: skip}
  - chunk: {size: 1000, overlap: 100}
  - transform:
      keep: [path, doc, chunk.index, text]
  - write: {path: "${out}"}
