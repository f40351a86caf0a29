# Copy to .github/workflows/guide.yml. Put the repository from which you take guidecheck, and a commit of it, in place of
# OWNER/guidecheck@main, and your site's name in place of mycluster. Commit checks/snapshots/ and checks/baseline.json.
# It needs no secret and runs nothing that a page says, so it suits pull requests from forks.
name: guide
on: pull_request
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      # This checks out the pull request merged into its base branch, which is then HEAD^1.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: OWNER/guidecheck@main
        with:
          paths: docs
          site: mycluster
          changed: HEAD^1
