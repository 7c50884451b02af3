version: "2"
run:
  tests: true
  timeout: 20m
linters:
  enable: [errorlint, gocritic, misspell, revive, unconvert, unparam, usetesting]
  settings:
    misspell:
      ignore-rules: [analyses]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
        - name: indent-error-flow
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # avo is meant to be imported with a dot, so that it reads as assembly.
      - text: ST1001
        path: gen/
        linters: [staticcheck]
formatters:
  enable: [gofmt]
