// The constants of the colour standards. It is both C++ and GLSL.
#ifdef __cplusplus
#pragma once

#define LUTRA_NUMBER inline constexpr float
namespace lutra {
#else
#define LUTRA_NUMBER const float
#endif

// Light is the slope times a sample up to the knee, and ((sample + offset) / (1 + offset)) ** gamma
// above it.
LUTRA_NUMBER kSrgbGamma = 2.4F;
LUTRA_NUMBER kSrgbOffset = 0.055F;
LUTRA_NUMBER kSrgbKnee = 0.04045F;
LUTRA_NUMBER kSrgbSlope = 1 / 12.92F;
LUTRA_NUMBER kBt709Gamma = 1 / 0.45F;
LUTRA_NUMBER kBt709Offset = 0.0992968268F;
LUTRA_NUMBER kBt709Knee = 0.0812428583F;
LUTRA_NUMBER kBt709Slope = 1 / 4.5F;

// The letters are BT.2100's. HLG's gamma takes the scene's luminance to a display of 1,000 cd/m2.
LUTRA_NUMBER kHlgA = 0.17883277F;
LUTRA_NUMBER kHlgB = 0.28466892F;
LUTRA_NUMBER kHlgC = 0.55991073F;
LUTRA_NUMBER kHlgGamma = 1.2F;
LUTRA_NUMBER kPqM1 = 2610.0F / 16384;
LUTRA_NUMBER kPqM2 = 2523.0F / 32;
LUTRA_NUMBER kPqC1 = 3424.0F / 4096;
LUTRA_NUMBER kPqC2 = 2413.0F / 128;
LUTRA_NUMBER kPqC3 = 2392.0F / 128;
LUTRA_NUMBER kPqPeak = 10;

// The tone curve is BT.2446's method C, which has an exact inverse. SDR's luminance is the slope
// times HDR's up to the knee, and scale * ln(HDR's / knee - shift) + lift above it. The standard
// takes 1,000 cd/m2 to a super-white of 118 cd/m2, and here that is SDR's white.
LUTRA_NUMBER kSuperWhite = 118.3773F;
LUTRA_NUMBER kToneSlope = 838.02F / kSuperWhite;
LUTRA_NUMBER kToneScale = 15.09968F / kSuperWhite;
LUTRA_NUMBER kToneShift = 0.74204F;
LUTRA_NUMBER kToneKnee = kToneScale / (kToneSlope * (1 - kToneShift));
/// The standard rounds this to 78.99439 cd/m2, which would leave a step at the knee.
LUTRA_NUMBER kToneLift = 78.994289F / kSuperWhite;
/// The inverse is exponential, so it stops rising here, beyond PQ's peak.
LUTRA_NUMBER kToneBrightest = 1.5F;

/// No gain is found from a smaller luminance, which may be zero or negative.
LUTRA_NUMBER kLeastLuminance = 1e-9F;
/// A premultiplied pixel has no colour up to this alpha, and needs no division this close to 1. It
/// is less than a step of 16 bits.
LUTRA_NUMBER kClearAlpha = 1e-5F;
/// A colour that a table moves by less than this has not moved. It skips the way back from the
/// table's space, whose steep curves would magnify the rounding.
LUTRA_NUMBER kUnmoved = 1.0F / 65536;

#undef LUTRA_NUMBER
#ifdef __cplusplus
}  // namespace lutra
#endif
