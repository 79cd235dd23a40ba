name: Fumehood
description: Run an AI reviewer on a stranger's pull request without risking a secret.
branding:
  icon: shield
  color: green

inputs:
  run:
    description: "A bash script to run in the sandbox, instead of an agent."
  api-key:
    description: "The key for the agent's model provider, or a Claude subscription's token. It never enters the sandbox."
  github-token:
    description: "The token that reads the pull request and posts the review. It never enters the sandbox."
    default: ${{ github.token }}
  app-id:
    description: "The ID of a GitHub App, to mint narrower tokens with."
  app-private-key:
    description: "That App's private key."
  binary:
    description: "The fumehood to run, as a path or a name on PATH. Default: the pinned release, else a build from source."
  redact:
    description: "Run nothing; write redacted copies of these files, directories or globs into 'out'. One a line."
  publish-dir:
    description: "Run nothing; check this result directory of an earlier job again, and publish it."

  # The settings. None has a default here: an empty input is unset, which
  # leaves the setting to the policy file.
  dir:
    description: "The checkout. Default: the current directory."
  policy:
    description: "A YAML file of these settings; on a pull request it is read from the trusted commit if it lies inside the checkout."
  pr:
    description: "The pull request's number. Default: from the event."
  forge:
    description: "The service that hosts the pull request; gitea also stands for Forgejo. Values: github, gitea. Default: from the runner's variables."
  outsiders:
    description: "Which pull requests from forks to review on events that hold secrets. Values: label, all. Default: label."
  base:
    description: "Without a pull request, the branch, tag or commit that the change is compared with. Default: the default branch."
  path:
    description: "The changed files to review. One a line. Default: all."
  ignore-path:
    description: "Changed files to leave out of the review. One a line."
  store:
    description: "A snapshot store that is kept between runs. Default: one for each run."
  out:
    description: "The result directory; it must be new or empty. Default: a new temporary one."
  agent:
    description: "Run this agent's CLI instead of a command. Values: claude, codex, gemini, copilot, opencode."
  model:
    description: "The agent's model. Default: the agent's own choice."
  prompt:
    description: "What the agent is asked. Default: a review prompt."
  prompt-file:
    description: "A file that holds the prompt."
  instructions:
    description: "What is added to the prompt."
  agent-arg:
    description: "More arguments for the agent's CLI. One a line."
  action:
    description: "Run this JavaScript or composite Action instead of a command: OWNER/REPO[/PATH]@REF, or a directory."
  with:
    description: "That Action's inputs; a token or key among them becomes a placeholder. One a line as NAME=VALUE, or as YAML."
  tools:
    description: "A YAML file of typed tools; the agent's own shell is then off."
  isolation:
    description: "How the sandbox is built; auto tries namespaces, then sudo. Values: auto, namespaces, sudo, landlock, vm. Default: auto."
  unsafe-without-landlock:
    description: "On a kernel without Landlock ABI 2, run with namespaces and seccomp alone, which is weaker. Default: false."
  vm-kernel:
    description: "With isolation vm, the guest's kernel. Default: the host's own."
  vm-accel:
    description: "With isolation vm, tcg emulates the processor, which is for tests and no security boundary. Values: kvm, tcg. Default: kvm."
  workspace:
    description: "Whether the agent may create files in the workspace; job keeps them for later wrapped steps. Values: read-only, overlay, job. Default: read-only."
  include:
    description: "Untracked files to snapshot as well. One a line."
  writable:
    description: "In an overlay, the snapshotted files that may change. One a line."
  scratch:
    description: "Directories of the workspace that are writable and thrown away. One a line."
  read:
    description: "More host paths to show read-only. One a line. Default: the system directories and the tools on PATH."
  env:
    description: "Variables to pass in; * in a name is a wildcard. One a line. Default: a short harmless list."
  allow-listen:
    description: "In the landlock tier, let the agent start TCP servers, which other processes of the host can reach. Default: false."
  setup:
    description: "A bash script that installs dependencies before the agent starts, in a sandbox of its own; it makes overlay the default workspace."
  setup-host:
    description: "Hosts that only the set-up may reach; * opens every public host. One a line."
  setup-credential:
    description: "Private registries that the set-up may read at NAME_URL; the token in NAME stays outside. One a line."
  cache:
    description: "Caches of the host's to show copy-on-write. One a line."
  secret-env:
    description: "Variables whose values are secrets, beside those recognised by name. One a line."
  rules:
    description: "More secret rules, in gitleaks' TOML. One a line."
  on-secret:
    description: "What a secret in the review does; auto blocks on a known secret and masks a pattern match. Values: block, auto, redact. Default: auto."
  on-alert:
    description: "Whether an alert blocks the run. Values: block, warn. Default: warn."
  provider:
    description: "Model APIs that the agent may use; key and upstream come from the provider's usual variables. One a line. Values: anthropic, openai, gemini, bedrock, vertex, azure. Default: the agent's own."
  credential:
    description: "Other keyed APIs; the agent gets a placeholder in NAME and the address in NAME_URL. One a line."
  allow-host:
    description: "Hosts that the agent may reach; *. is a wildcard, and the port is 443 unless named. One a line."
  unsafe-allow-host:
    description: "Hosts of GitHub or the provider that the agent may reach directly, past the broker's rules. One a line."
  scope:
    description: "The agent's GitHub permissions on this repository, or none. One a line. Default: contents:read, pull-requests:read."
  allow-exec:
    description: "The only programs that may start: a program, then optional argument globs. One a line. Default: all."
  deny-exec:
    description: "Programs that are refused. One a line."
  ask-exec:
    description: "Programs that wait for approval. One a line."
  approver:
    description: "A command that gets each request for approval as JSON on its stdin, and approves with exit 0. Default: the terminal; with none, deny."
  timeout:
    description: "The longest that the command may run. Default: 30m."
  max-memory:
    description: "The most memory that the sandbox may use. Default: three quarters of the machine's."
  max-procs:
    description: "The most processes and threads in the sandbox. Default: 2048."
  max-disk:
    description: "The most that the sandbox may store. Default: 10GiB."
  max-output:
    description: "The most that the command may print. Default: 2GiB."
  max-requests:
    description: "The most model requests. Default: 1000."
  max-tokens:
    description: "The most model tokens, input and output together."
  publish:
    description: "What is posted: nothing, one sticky comment, or that and inline comments. Values: none, comment, review. Default: review."
  check:
    description: "The name of a check run to post on the reviewed commit."
  skip:
    description: "Start no agent on a draft, or on a change that is the same as at its last review. One a line. Values: draft, unchanged."
  comment-key:
    description: "Tells this step's sticky comment from those of other steps. Default: the workflow, job and step."
  allow-link:
    description: "Hosts whose links stay live in a review. One a line. Default: this repository alone."
  prove:
    description: "Run the tests that findings bring, without their fix and with it, and mark those that are reproduced. Default: false."
  fail-on:
    description: "Post the review, and then exit with 122 if a finding is at least this severe, there is no review, a changed file was not shown to a model (unread) or a finding was reproduced. One a line. Values: critical, high, medium, low, unread, reproduced."
  on-failure:
    description: "What becomes of a review that a failed command left. Values: withhold, publish. Default: withhold."
  keep:
    description: "New files that a wrapped step brings out into the checkout, redacted. One a line."
  export-env:
    description: "Variables that a wrapped step may set for later steps through GITHUB_ENV. One a line."
  export-path:
    description: "Directories that a wrapped step may add to PATH for later steps through GITHUB_PATH. One a line."

outputs:
  outcome:
    description: How the run ended, as one word; docs/reference.md lists them.
    value: ${{ steps.fumehood.outputs.outcome }}
  digest:
    description: The digest of the tree that was reviewed.
    value: ${{ steps.fumehood.outputs.digest }}
  result-dir:
    description: The result directory. It holds only redacted data, so it is safe to upload.
    value: ${{ steps.fumehood.outputs.result-dir }}
  comment-url:
    description: The address of the comment, if one was posted.
    value: ${{ steps.fumehood.outputs.comment-url }}
  findings:
    description: The number of findings that stand, new or earlier; empty without a review.
    value: ${{ steps.fumehood.outputs.findings }}
  severity:
    description: The highest severity among them, or none; empty without a review.
    value: ${{ steps.fumehood.outputs.severity }}
  outputs:
    description: All outputs as one JSON object, with those of a wrapped Action.
    value: ${{ toJSON(steps.fumehood.outputs) }}

runs:
  using: composite
  steps:
    - id: fumehood
      # The runner would look a shell's name up on PATH, and bash would read
      # BASH_ENV (but for -p). Either may lead into the checkout.
      shell: ${{ runner.os == 'Windows' && 'bash' || '/bin/sh -e {0}' }}
      run: . "$GITHUB_ACTION_PATH/action/environment.sh" && exec bash -p "$GITHUB_ACTION_PATH/action/main.sh"
      # Inputs travel as variables. Spliced into the script, they would be code.
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_APP_ID: ${{ inputs.app-id }}
        INPUT_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_REDACT: ${{ inputs.redact }}
        INPUT_PUBLISH_DIR: ${{ inputs.publish-dir }}
        INPUT_DIR: ${{ inputs.dir }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_FORGE: ${{ inputs.forge }}
        INPUT_OUTSIDERS: ${{ inputs.outsiders }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_IGNORE_PATH: ${{ inputs.ignore-path }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_PROMPT_FILE: ${{ inputs.prompt-file }}
        INPUT_INSTRUCTIONS: ${{ inputs.instructions }}
        INPUT_AGENT_ARG: ${{ inputs.agent-arg }}
        INPUT_ACTION: ${{ inputs.action }}
        INPUT_WITH: ${{ inputs.with }}
        INPUT_TOOLS: ${{ inputs.tools }}
        INPUT_ISOLATION: ${{ inputs.isolation }}
        INPUT_UNSAFE_WITHOUT_LANDLOCK: ${{ inputs.unsafe-without-landlock }}
        INPUT_VM_KERNEL: ${{ inputs.vm-kernel }}
        INPUT_VM_ACCEL: ${{ inputs.vm-accel }}
        INPUT_WORKSPACE: ${{ inputs.workspace }}
        INPUT_INCLUDE: ${{ inputs.include }}
        INPUT_WRITABLE: ${{ inputs.writable }}
        INPUT_SCRATCH: ${{ inputs.scratch }}
        INPUT_READ: ${{ inputs.read }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_ALLOW_LISTEN: ${{ inputs.allow-listen }}
        INPUT_SETUP: ${{ inputs.setup }}
        INPUT_SETUP_HOST: ${{ inputs.setup-host }}
        INPUT_SETUP_CREDENTIAL: ${{ inputs.setup-credential }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_SECRET_ENV: ${{ inputs.secret-env }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_ON_SECRET: ${{ inputs.on-secret }}
        INPUT_ON_ALERT: ${{ inputs.on-alert }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_CREDENTIAL: ${{ inputs.credential }}
        INPUT_ALLOW_HOST: ${{ inputs.allow-host }}
        INPUT_UNSAFE_ALLOW_HOST: ${{ inputs.unsafe-allow-host }}
        INPUT_SCOPE: ${{ inputs.scope }}
        INPUT_ALLOW_EXEC: ${{ inputs.allow-exec }}
        INPUT_DENY_EXEC: ${{ inputs.deny-exec }}
        INPUT_ASK_EXEC: ${{ inputs.ask-exec }}
        INPUT_APPROVER: ${{ inputs.approver }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_MAX_MEMORY: ${{ inputs.max-memory }}
        INPUT_MAX_PROCS: ${{ inputs.max-procs }}
        INPUT_MAX_DISK: ${{ inputs.max-disk }}
        INPUT_MAX_OUTPUT: ${{ inputs.max-output }}
        INPUT_MAX_REQUESTS: ${{ inputs.max-requests }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_SKIP: ${{ inputs.skip }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_ALLOW_LINK: ${{ inputs.allow-link }}
        INPUT_PROVE: ${{ inputs.prove }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ON_FAILURE: ${{ inputs.on-failure }}
        INPUT_KEEP: ${{ inputs.keep }}
        INPUT_EXPORT_ENV: ${{ inputs.export-env }}
        INPUT_EXPORT_PATH: ${{ inputs.export-path }}
