name: Android

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  aar:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: "8.11.1"
      - name: Install the host's tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes flatbuffers-compiler libflatbuffers-dev ninja-build
      - name: Build the AAR and the sample
        working-directory: bindings/android
        run: gradle :library:assembleRelease :sample:assembleRelease
      - name: Check that the 64-bit libraries suit pages of 16 KB
        run: |
          unzip -q bindings/android/library/build/outputs/aar/library-release.aar -d "$RUNNER_TEMP/aar"
          for abi in arm64-v8a x86_64; do
            alignments=$(readelf --segments --wide "$RUNNER_TEMP/aar/jni/$abi/liblutra_jni.so" |
              awk '$1 == "LOAD" { print $NF }' | sort --unique)
            test "$alignments" = 0x4000
          done
      - name: Build the benchmarks
        run: |
          cmake --preset android
          cmake --build --preset android --target lutra-bench kernel_benchmarks
      - uses: actions/upload-artifact@v4
        with:
          name: lutra-android
          path: |
            bindings/android/library/build/outputs/aar/library-release.aar
            build/android/bin
