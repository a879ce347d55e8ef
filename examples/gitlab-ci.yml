# Signs the dist/ that an earlier stage built, when a tag is pushed. Copy sign-release.sh to ci/, and commit
# release.pub. Set the protected variables FALCON_KEY and FALCON_PASSWORD, and FALCONGPU_REPOSITORY to the git
# URL of the falcongpu that you trust.
# Protect the release tags too (Settings > Repository > Protected tags): only their jobs get protected variables.
# Do not unprotect the variables instead, or anyone who can push a branch or a tag can read the key.
sign:
  stage: deploy
  image: debian:12
  rules:
    - if: $CI_COMMIT_TAG
  before_script:
    - apt-get update && apt-get install -y git
    - git clone --depth 1 "$FALCONGPU_REPOSITORY" /opt/falcongpu
    - env -u FALCON_KEY -u FALCON_PASSWORD /opt/falcongpu/examples/quickstart.sh
    - export PATH="/opt/falcongpu/build:$PATH"
  script:
    - ci/sign-release.sh dist release.pub "$CI_COMMIT_TAG"
  artifacts:
    when: always
    paths: [dist/, sign.json, verify.json]
