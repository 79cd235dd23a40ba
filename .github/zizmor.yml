rules:
  unpinned-uses:
    config:
      policies:
        "*": hash-pin
        # An example cannot name the commit that holds it.
        fumehood/fumehood: ref-pin
  # An environment would list every review as a deployment, and cannot tell a
  # stranger's pull request from the default branch that a comment runs on.
  secrets-outside-env:
    disable: true
