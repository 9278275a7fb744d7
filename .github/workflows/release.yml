# Builds and checks the files of a release. They stay with the run, and nothing is published.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag names the version
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "tungsten-shuffle").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag must be v$version, as in Cargo.toml." >&2
            exit 1
          fi
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - name: Install the emulator for aarch64
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq qemu-user libc6-arm64-cross
      - name: Allow the user namespace in which a test mounts a noexec folder
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: make test-dist
      - uses: actions/upload-artifact@v4
        with:
          name: tungsten-${{ github.ref_name }}
          path: target/dist/
          if-no-files-found: error
