# Signs dist/ when a tag is pushed. Copy this to .github/workflows/, and sign-release.sh to ci/. Commit
# release.pub. Set the secrets FALCON_KEY and FALCON_PASSWORD in the environment "release", and the variable
# FALCONGPU_REPOSITORY to the git URL of the falcongpu that you trust.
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
      - name: Build falcongpu
        env:
          FALCONGPU_REPOSITORY: ${{ vars.FALCONGPU_REPOSITORY }}
        run: |
          git clone --depth 1 "$FALCONGPU_REPOSITORY" "$RUNNER_TEMP/falcongpu"
          "$RUNNER_TEMP/falcongpu/examples/quickstart.sh"
          echo "$RUNNER_TEMP/falcongpu/build" >> "$GITHUB_PATH"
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
