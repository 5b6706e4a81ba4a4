// swift-tools-version:5.9
import PackageDescription

// scripts/make-xcframework builds the binary target.
let package = Package(
  name: "Lutra",
  platforms: [.iOS(.v16), .macOS(.v13)],
  products: [.library(name: "Lutra", targets: ["Lutra"])],
  targets: [
    .binaryTarget(name: "Lutra", path: "Lutra.xcframework"),
    .executableTarget(name: "sample", dependencies: ["Lutra"], path: "sample"),
  ]
)
