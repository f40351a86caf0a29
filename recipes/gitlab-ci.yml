# Add to .gitlab-ci.yml, and make a pipeline schedule. The project's requirements.txt installs guidecheck[docs,notify].
# Protected variables: SSH_KEY and SSH_KNOWN_HOSTS, of type File and ending in a newline, and GUIDECHECK_NOTIFY.
pages:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: guidecheck-nightly
  timeout: 6h
  # The records, the ledger, and what people have been told.
  cache:
    key: guidecheck
    paths: [.guidecheck/results, .guidecheck/ledger, .guidecheck/nightly]
    when: always
  script:
    - pip install -r requirements.txt
    - chmod 600 "$SSH_KEY"
    - printf 'IdentityFile "%s"\nUserKnownHostsFile "%s"\n' "$SSH_KEY" "$SSH_KNOWN_HOSTS" >ssh_config
    # GitLab publishes only from a job that passes, and a guide with a failing page must be published too.
    - guidecheck nightly --ssh-config ssh_config || test $? = 1
    - cp -RL .guidecheck/guide public
  artifacts:
    paths: [public]
