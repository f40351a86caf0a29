# Copy to .github/workflows/nightly.yml. The project's requirements.txt installs guidecheck[docs,notify].
# Secrets: SSH_KEY, SSH_KNOWN_HOSTS and GUIDECHECK_NOTIFY. In the settings, set the source of Pages to GitHub Actions.
# Never add a pull_request trigger: a page runs commands on the cluster.
name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
concurrency: guidecheck-nightly
permissions:
  contents: read
jobs:
  nightly:
    runs-on: ubuntu-latest # or a runner of your own that can reach the cluster
    permissions:
      contents: read
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # The records, the ledger, and what people have been told.
      - uses: actions/cache/restore@v4
        with:
          path: .guidecheck
          key: guidecheck-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: guidecheck-
      - name: Check the guide
        timeout-minutes: 330
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SSH_KNOWN_HOSTS: ${{ secrets.SSH_KNOWN_HOSTS }}
          GUIDECHECK_NOTIFY: ${{ secrets.GUIDECHECK_NOTIFY }}
        run: |
          (umask 077 && printenv SSH_KEY >"$RUNNER_TEMP/key")
          printenv SSH_KNOWN_HOSTS >"$RUNNER_TEMP/known_hosts"
          unset SSH_KEY
          printf 'IdentityFile "%s/key"\nUserKnownHostsFile "%s/known_hosts"\n' "$RUNNER_TEMP" "$RUNNER_TEMP" >"$RUNNER_TEMP/ssh"
          exec guidecheck nightly --ssh-config "$RUNNER_TEMP/ssh" --guide "$RUNNER_TEMP/guide"
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: .guidecheck
          key: guidecheck-${{ github.run_id }}-${{ github.run_attempt }}
      # A guide with a failing page is published too: that is what it is for.
      - id: copy
        if: ${{ !cancelled() }}
        run: cp -RL "$RUNNER_TEMP/guide" _site
      - id: upload
        if: ${{ !cancelled() && steps.copy.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v4
      - if: ${{ !cancelled() && steps.upload.outcome == 'success' }}
        uses: actions/deploy-pages@v4
