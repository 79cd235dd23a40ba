# Typed tools for a Go repository; see docs/tools.md. Use it with
#   fumehood run --agent claude --tools tools.yml
tools:
  test:
    description: Run the tests of one package whose names match
    run: [go, test, -run, "{name}", "./{dir}"]
    params:
      dir: {type: path}
      name: {type: string, pattern: "[A-Za-z0-9_]+", max-length: 80}
    timeout: 5m
  vet:
    description: Run go vet on one package
    run: [go, vet, "./{dir}"]
    params:
      dir: {type: path}
  history:
    description: Show the latest commits that changed a file
    run: [git, log, "--max-count={count}", --stat, --, "{file}"]
    params:
      file: {type: path}
      count: {type: integer, min: 1, max: 20}
