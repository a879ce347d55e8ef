# Signs the dist/ that an earlier stage built, when a tag is pushed, through a signing server, so the job holds no
# signing key. falcongpu-serve(1) says how to set the server up. Copy sign-through-ssh.sh to ci/, and commit
# release.pub. Set the protected file variables SIGNER_SSH_KEY and SIGNER_KNOWN_HOSTS. Fill in the server, where you
# keep falcongpu's static .tar.gz, and its SHA-256, which pins the program that chooses what is signed.
# Protect the release tags too (Settings > Repository > Protected tags): only their jobs get protected variables.
# Do not unprotect the variables instead, or anyone who can push a branch or a tag can have anything signed.
sign:
  stage: deploy
  image: buildpack-deps:bookworm-scm
  rules:
    - if: $CI_COMMIT_TAG
  variables:
    SIGNER: ssh://ci@signer.example.org
    SIGNER_SOCKET: /run/falcongpu/release
    FALCONGPU_URL: https://example.org/falcongpu-0.2.0-static-x86_64.tar.gz
    FALCONGPU_SHA256: put-its-digest-here
  before_script:
    - folder=$(mktemp -d)
    - curl --fail --silent --show-error --location --output "$folder/falcongpu.tar.gz" "$FALCONGPU_URL"
    - echo "$FALCONGPU_SHA256  $folder/falcongpu.tar.gz" | sha256sum --check
    - tar -xf "$folder/falcongpu.tar.gz" -C "$folder" --strip-components=1
    - export PATH="$folder/bin:$PATH"
  script:
    - ci/sign-through-ssh.sh dist release.pub "$CI_COMMIT_TAG"
  artifacts:
    when: always
    paths: [dist/, sign.json, verify.json]
