# From a folder of documents to a table with full-text search. Each later run brings it up to date with the folder.
#   weirline run folder.yaml --set folder=~/Documents
#   weirline search folder.yaml "when is the rent due?"
name: folder
params:
  folder: documents
  out: folder.db

state: "${out}.state"
stages:
  - read: {path: "${folder}", format: files}
  - decode: {markdown: true, data: text, unsupported: skip}
  - chunk: {size: 1500, overlap: 100}
  - sqlite:
      path: "${out}"
      table: chunks
      columns: {path: path, title: doc.title, text: text}
      search: [title, text]
      prune: true
