plugins {
    id("com.android.application")
    id("org.jetbrains.kotlin.android")
}

val copyLook by tasks.registering(Copy::class) {
    from("../../../examples/grade/dusk.cube")
    into(layout.buildDirectory.dir("looks"))
}

tasks.named("preBuild") { dependsOn(copyLook) }

android {
    namespace = "ai.lutra.sample"
    compileSdk = 35

    defaultConfig {
        minSdk = 29
        targetSdk = 35
    }

    // Programs are mapped from the APK, so they must not be compressed.
    androidResources { noCompress += "lutra" }
    sourceSets["main"].assets.srcDir(layout.buildDirectory.dir("looks").get().asFile)

    buildTypes["release"].isMinifyEnabled = true

    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_11
        targetCompatibility = JavaVersion.VERSION_11
    }
    kotlinOptions.jvmTarget = "11"
}

dependencies {
    implementation(project(":ktx"))
    implementation("androidx.activity:activity-ktx:1.9.3")
    implementation("androidx.camera:camera-camera2:1.4.1")
    implementation("androidx.camera:camera-lifecycle:1.4.1")
}
