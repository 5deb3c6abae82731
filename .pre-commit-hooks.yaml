- id: redproof-rules
  name: redproof rules check
  description: Find code that breaks the rule of a failure class in .harness/classes.
  entry: redproof rules check
  language: python
  types: [text]
  files: \.(pyi?|[cm]?[jt]s|[jt]sx|go|rs|java)$
  require_serial: true
