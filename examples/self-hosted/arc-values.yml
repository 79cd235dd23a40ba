# Values for Actions Runner Controller's gha-runner-scale-set chart: one
# unprivileged pod for each job, with the landlock tier. First:
#
#   cp ceiling.yml policy.yml && echo 'isolation: landlock' >>policy.yml
#   kubectl create configmap fumehood --namespace arc-runners \
#     --from-file policy.yml --from-file job-started.sh
githubConfigUrl: https://github.com/YOUR-ORGANIZATION
githubConfigSecret: arc-github-app # a Secret that you have created
runnerScaleSetName: fumehood # what workflows name in runs-on
minRunners: 0
maxRunners: 20

template:
  spec:
    automountServiceAccountToken: false
    securityContext:
      runAsNonRoot: true
      runAsUser: 1001
      runAsGroup: 1001
      fsGroup: 1001
      seccompProfile:
        type: RuntimeDefault
    initContainers:
      - name: install-fumehood
        image: registry.example.com/fumehood:latest # built from the Dockerfile
        command: [cp, /usr/local/bin/fumehood, /install/]
        securityContext: &unprivileged
          allowPrivilegeEscalation: false # this also disables the image's sudo
          capabilities:
            drop: [ALL]
        volumeMounts:
          - name: fumehood-binary
            mountPath: /install
    containers:
      - name: runner
        image: registry.example.com/actions-runner:latest # GitHub's image, with your agent's CLI added
        command: [/home/runner/run.sh]
        securityContext: *unprivileged
        env:
          - name: ACTIONS_RUNNER_HOOK_JOB_STARTED
            value: /etc/fumehood/job-started.sh
        resources:
          limits:
            memory: 10Gi
            ephemeral-storage: 30Gi
        volumeMounts:
          - name: fumehood-binary
            mountPath: /usr/local/bin/fumehood
            subPath: fumehood
            readOnly: true
          - name: fumehood-config
            mountPath: /etc/fumehood
            readOnly: true
    volumes:
      - name: fumehood-binary
        emptyDir: {}
      - name: fumehood-config
        configMap:
          name: fumehood
