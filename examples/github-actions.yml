# Signs dist/ when a tag is pushed. Copy this to .github/workflows/, and sign-release.sh to ci/. Commit
# release.pub. Set the secrets FALCON_KEY and FALCON_PASSWORD in the environment "release". Fill in where you
# keep falcongpu's static .tar.gz, and its SHA-256, which pins the program that sees the key.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  sign:
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v4
      - name: Build the release into dist/
        run: make dist
      - name: Install falcongpu
        env:
          FALCONGPU_URL: https://example.org/falcongpu-0.2.0-static-x86_64.tar.gz
          FALCONGPU_SHA256: put-its-digest-here
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output falcongpu.tar.gz "$FALCONGPU_URL"
          echo "$FALCONGPU_SHA256  falcongpu.tar.gz" | sha256sum --check
          tar -xf falcongpu.tar.gz --one-top-level --strip-components=1
          echo "$PWD/falcongpu/bin" >> "$GITHUB_PATH"
      - name: Sign and verify
        env:
          FALCON_KEY: ${{ secrets.FALCON_KEY }}
          FALCON_PASSWORD: ${{ secrets.FALCON_PASSWORD }}
        run: ci/sign-release.sh dist release.pub "$GITHUB_REF_NAME"
      # The upload action would replace each link with its target, which then fails to verify.
      - name: Pack
        run: tar -cf release.tar dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release.tar
