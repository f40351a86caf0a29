- id: guidecheck-lint
  name: guidecheck lint
  description: Find what is wrong in a cluster guide's code blocks
  entry: guidecheck lint
  language: python
  files: (?i)\.(md|markdown|rst)$
  require_serial: true
