name: Apple

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  xcframework:
    runs-on: macos-15
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: brew install ninja
      - run: scripts/make-xcframework
      - name: Test the package and this Mac, with the self-test
        run: swift test
      - name: Run the self-test in the iOS simulator
        run: |
          cmake --build build/ios-simulator-arm64 --target lutra-bench
          phone=$(xcrun simctl list devices available --json |
            jq --raw-output '[.devices[][] | select(.name | startswith("iPhone"))][0].udid')
          xcrun simctl bootstatus "$phone" -b
          xcrun simctl spawn "$phone" "$PWD/build/ios-simulator-arm64/bin/lutra-bench" --self-test
      - name: Build the camera sample
        working-directory: bindings/apple/samples/Camera.swiftpm
        run: xcodebuild -scheme Camera -destination 'generic/platform=iOS Simulator' build
      - name: Pack the framework, with its links
        run: ditto -c -k --keepParent bindings/apple/Lutra.xcframework Lutra.xcframework.zip
      - uses: actions/upload-artifact@v4
        with:
          name: package-apple
          path: Lutra.xcframework.zip

  coreml:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the host's libraries
        run: |
          brew install cli11 fast_float fmt jpeg-turbo libexif libheif libpng little-cms2 minizip ninja nlohmann-json onnx protobuf pugixml webp
          pip install --requirement tests/zoo/requirements.txt coremltools==9.0
      - name: Build the command and the Python package
        run: |
          cmake -S . -B build/release -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD=ON \
            -DLUTRA_BUILD_TESTS=OFF -DLUTRA_PYTHON="$(which python)"
          cmake --build build/release --target lutra lutra_python
      - name: Compare Core ML with the CPU
        run: pytest tests/coreml
