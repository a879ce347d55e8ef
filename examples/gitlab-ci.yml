# Signs the dist/ that an earlier stage built, when a tag is pushed. Copy sign-release.sh to ci/, and commit
# release.pub. Set the protected variables FALCON_KEY and FALCON_PASSWORD. Fill in where you keep falcongpu's
# static .tar.gz, and its SHA-256, which pins the program that sees the key.
# Protect the release tags too (Settings > Repository > Protected tags): only their jobs get protected variables.
# Do not unprotect the variables instead, or anyone who can push a branch or a tag can read the key.
sign:
  stage: deploy
  image: buildpack-deps:bookworm-curl
  rules:
    - if: $CI_COMMIT_TAG
  variables:
    FALCONGPU_URL: https://example.org/falcongpu-0.2.0-static-x86_64.tar.gz
    FALCONGPU_SHA256: put-its-digest-here
  before_script:
    - folder=$(mktemp -d)
    - curl --fail --silent --show-error --location --output "$folder/falcongpu.tar.gz" "$FALCONGPU_URL"
    - echo "$FALCONGPU_SHA256  $folder/falcongpu.tar.gz" | sha256sum --check
    - tar -xf "$folder/falcongpu.tar.gz" -C "$folder" --strip-components=1
    - export PATH="$folder/bin:$PATH"
  script:
    - ci/sign-release.sh dist release.pub "$CI_COMMIT_TAG"
  artifacts:
    when: always
    paths: [dist/, sign.json, verify.json]
