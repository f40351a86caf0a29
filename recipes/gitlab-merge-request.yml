# Add to .gitlab-ci.yml, with your site's name in place of mycluster. The project's requirements.txt installs guidecheck.
# Commit checks/snapshots/ and checks/baseline.json. It needs no secret and runs nothing that a page says.
guide:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # so that the base of the merge request is there
  script:
    - pip install -r requirements.txt
    - set -- docs --site mycluster --changed "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - guidecheck lint "$@" --format gitlab >code-quality.json || test $? = 1
    - guidecheck lint "$@"
  artifacts:
    when: always
    reports:
      codequality: code-quality.json
