// The only file that calls Core ML. It is built with ARC.
#import <CoreML/CoreML.h>
#import <CoreVideo/CoreVideo.h>

#include <atomic>
#include <cstring>

#include "backends/coreml/framework.h"
#include "runtime/core/error.h"

namespace lutra::coreml {

namespace {

std::string from_ns(NSString* text) {
  const char* characters = [text UTF8String];
  return characters != nullptr ? characters : "";
}

NSString* to_ns(std::string_view text) {
  NSString* string = [[NSString alloc] initWithBytes:text.data()
                                              length:text.size()
                                            encoding:NSUTF8StringEncoding];
  return string != nil ? string : @"";
}

NSURL* url_of(const std::string& folder) {
  return [NSURL fileURLWithPath:to_ns(folder) isDirectory:YES];
}

Status failure(NSError* error, ErrorCode code = ErrorCode::kUnsupported) {
  return make_error(code,
                    error != nil ? from_ns([error localizedDescription]) : "it gave no reason");
}

/// The caller's thread may have no pool, and Core ML raises exceptions for some failures.
template <class Work>
auto guarded(const Work& work) -> decltype(work()) {
  @autoreleasepool {
    @try {
      return work();
    } @catch (NSException* exception) {
      return unsupported(from_ns([exception reason]));
    }
  }
}

NSArray<NSNumber*>* to_numbers(const Dims& dims) {
  NSMutableArray<NSNumber*>* numbers = [NSMutableArray array];
  for (const int64_t dim : dims) [numbers addObject:[NSNumber numberWithLongLong:dim]];
  return numbers;
}

Dims to_dims(NSArray<NSNumber*>* numbers) {
  Dims dims;
  for (NSNumber* number in numbers) dims.push_back([number longLongValue]);
  return dims;
}

/// `dtype` must come from `feature_type`.
MLMultiArrayDataType array_type(DType dtype) {
  if (dtype == DType::kInt32) return MLMultiArrayDataTypeInt32;
  return dtype == DType::kFloat16 ? MLMultiArrayDataTypeFloat16 : MLMultiArrayDataTypeFloat32;
}

/// A pixel buffer on an IOSurface. Its width is the last axis, and its height all the others.
class AppleSurface final : public Surface {
 public:
  /// The array keeps the pixel buffer alive.
  AppleSurface(CVPixelBufferRef pixels, MLMultiArray* array, const Shape& shape)
      : pixels_(pixels), array_(array), shape_(shape) {}

  MLMultiArray* array() const { return array_; }

  Result<TensorView> lock() override {
    if (CVPixelBufferLockBaseAddress(pixels_, 0) != kCVReturnSuccess) {
      return make_error(ErrorCode::kBusy, "it cannot lock an IOSurface");
    }
    Shape padded = shape_;
    padded[padded.rank() - 1] =
        CVPixelBufferGetBytesPerRow(pixels_) / element_size(DType::kFloat16);
    TensorView view =
        TensorView::dense(DType::kFloat16, padded, CVPixelBufferGetBaseAddress(pixels_));
    view.shape = shape_;
    return view;
  }

  void unlock() override { CVPixelBufferUnlockBaseAddress(pixels_, 0); }

 private:
  CVPixelBufferRef pixels_;
  MLMultiArray* array_;
  Shape shape_;
};

/// Arrays over the features' own memory, by name. A backing for a picture is its bare buffer.
NSDictionary<NSString*, id>* share(std::span<const Feature> features, bool are_backings,
                                   NSError** error) {
  NSMutableDictionary<NSString*, id>* arrays = [NSMutableDictionary dictionary];
  for (const Feature& feature : features) {
    if (auto* pixels = static_cast<CVPixelBufferRef>(feature.pixel_buffer)) {
      [arrays setObject:are_backings ? (__bridge id)pixels
                                     : [MLFeatureValue featureValueWithPixelBuffer:pixels]
                 forKey:to_ns(feature.name)];
      continue;
    }
    if (feature.surface != nullptr) {
      [arrays setObject:static_cast<AppleSurface*>(feature.surface)->array()
                 forKey:to_ns(feature.name)];
      continue;
    }
    const TensorView& view = feature.view;
    MLMultiArray* array = [[MLMultiArray alloc] initWithDataPointer:view.buffer
                                                              shape:to_numbers(view.shape)
                                                           dataType:array_type(view.dtype)
                                                            strides:to_numbers(view.strides)
                                                        deallocator:nil
                                                              error:error];
    if (array == nil) return nil;
    [arrays setObject:array forKey:to_ns(feature.name)];
  }
  return arrays;
}

Status hand_over(MLMultiArray* array, const Feature& output, size_t position,
                 const CompiledModel::Receiver& receive) {
  if (array == nil || [array dataType] != array_type(output.view.dtype)) {
    return unsupported("it gave no array of ", output.view.dtype, " for '", output.name, "'");
  }
  Status status = unsupported("it gave no memory for '", output.name, "'");
  Status* const verdict = &status;
  const CompiledModel::Receiver* const receiver = &receive;
  const DType dtype = output.view.dtype;
  // The strides may change as Core ML brings the elements to the CPU.
  [array getBytesWithHandler:^(const void* bytes, NSInteger) {
    const Layout layout{to_dims([array shape]), to_dims([array strides])};
    *verdict = (*receiver)(position, TensorView::dense(dtype, {}, bytes).with_layout(layout));
  }];
  return status;
}

/// Core ML may have drawn into a buffer of its own.
Status hand_over(CVPixelBufferRef drawn, const Feature& output) {
  auto* frame = static_cast<CVPixelBufferRef>(output.pixel_buffer);
  if (drawn == frame) return {};
  const size_t width = CVPixelBufferGetWidth(frame);
  const size_t height = CVPixelBufferGetHeight(frame);
  if (drawn == nullptr || CVPixelBufferGetPixelFormatType(drawn) != kCVPixelFormatType_32BGRA ||
      CVPixelBufferGetWidth(drawn) != width || CVPixelBufferGetHeight(drawn) != height) {
    return unsupported("it gave no 32BGRA picture of the right size for '", output.name, "'");
  }
  const bool reads =
      CVPixelBufferLockBaseAddress(drawn, kCVPixelBufferLock_ReadOnly) == kCVReturnSuccess;
  const bool writes = reads && CVPixelBufferLockBaseAddress(frame, 0) == kCVReturnSuccess;
  const auto line_of = [](CVPixelBufferRef pixels, size_t row) {
    return static_cast<char*>(CVPixelBufferGetBaseAddress(pixels)) +
           row * CVPixelBufferGetBytesPerRow(pixels);
  };
  for (size_t row = 0; writes && row < height; ++row) {
    std::memcpy(line_of(frame, row), line_of(drawn, row), 4 * width);
  }
  if (writes) CVPixelBufferUnlockBaseAddress(frame, 0);
  if (reads) CVPixelBufferUnlockBaseAddress(drawn, kCVPixelBufferLock_ReadOnly);
  return writes ? Status() : make_error(ErrorCode::kBusy, "it cannot lock a pixel buffer");
}

class AppleModel final : public CompiledModel {
 public:
  explicit AppleModel(MLModel* model) : model_(model) {}

  Status predict(std::span<const Feature> inputs, std::span<const Feature> outputs,
                 const Receiver& receive) override {
    return guarded([&]() -> Status {
      NSError* error = nil;
      NSDictionary<NSString*, id>* given = share(inputs, false, &error);
      NSDictionary<NSString*, id>* backings = share(outputs, true, &error);
      if (given == nil || backings == nil) return failure(error);
      MLDictionaryFeatureProvider* features =
          [[MLDictionaryFeatureProvider alloc] initWithDictionary:given error:&error];
      if (features == nil) return failure(error);

      MLPredictionOptions* options = [[MLPredictionOptions alloc] init];
      if (takes_backings_) [options setOutputBackings:backings];
      id<MLFeatureProvider> results = [model_ predictionFromFeatures:features
                                                             options:options
                                                               error:&error];
      // A model whose outputs have open sizes may refuse the caller's memory.
      if (results == nil && takes_backings_) {
        results = [model_ predictionFromFeatures:features error:&error];
        takes_backings_ = results == nil;
      }
      // The error does not tell the background apart from other causes.
      if (results == nil) return failure(error, ErrorCode::kBusy);
      for (size_t position = 0; position < outputs.size(); ++position) {
        MLFeatureValue* value = [results featureValueForName:to_ns(outputs[position].name)];
        const Feature& output = outputs[position];
        LUTRA_TRY(output.pixel_buffer != nullptr
                      ? hand_over([value imageBufferValue], output)
                      : hand_over([value multiArrayValue], output, position, receive));
      }
      return {};
    });
  }

 private:
  MLModel* model_;
  bool takes_backings_ = true;
};

class AppleFramework final : public Framework {
 public:
  AppleFramework() {
    // The block owns a share of the count, since it may be running while this object ends.
    const std::shared_ptr<std::atomic<uint64_t>> count = activations_;
    @autoreleasepool {
      // Spelling the name out spares a link to UIKit, which macOS lacks.
      observer_ = [[NSNotificationCenter defaultCenter]
          addObserverForName:@"UIApplicationDidBecomeActiveNotification"
                      object:nil
                       queue:nil
                  usingBlock:^(NSNotification*) {
                    ++*count;
                  }];
    }
  }
  ~AppleFramework() override { [[NSNotificationCenter defaultCenter] removeObserver:observer_]; }

  uint64_t activations() const override { return *activations_; }

  std::unique_ptr<Surface> make_surface(const Shape& shape) override {
    @autoreleasepool {
      NSDictionary* attributes = [NSDictionary
          dictionaryWithObject:[NSDictionary dictionary]
                        forKey:(__bridge NSString*)kCVPixelBufferIOSurfacePropertiesKey];
      const int64_t width = shape[shape.rank() - 1];
      CVPixelBufferRef pixels = nullptr;
      if (CVPixelBufferCreate(nullptr, width, shape.element_count() / width,
                              kCVPixelFormatType_OneComponent16Half,
                              (__bridge CFDictionaryRef)attributes, &pixels) != kCVReturnSuccess) {
        return nullptr;
      }
      MLMultiArray* array = [[MLMultiArray alloc] initWithPixelBuffer:pixels
                                                                shape:to_numbers(shape)];
      CVPixelBufferRelease(pixels);
      return std::make_unique<AppleSurface>(pixels, array, shape);
    }
  }

  std::string system_version() const override {
    @autoreleasepool {
      return from_ns([[NSProcessInfo processInfo] operatingSystemVersionString]);
    }
  }

  DeploymentTarget newest_target() const override {
    if (@available(iOS 26, macOS 26, *)) return DeploymentTarget::kIos26;
    if (@available(iOS 18, macOS 15, *)) return DeploymentTarget::kIos18;
    if (@available(iOS 17, macOS 14, *)) return DeploymentTarget::kIos17;
    return DeploymentTarget::kIos16;
  }

  std::string cache_folder() const override {
    @autoreleasepool {
      NSString* caches = [NSSearchPathForDirectoriesInDomains(NSCachesDirectory, NSUserDomainMask,
                                                              YES) firstObject];
      return from_ns(caches != nil ? caches : NSTemporaryDirectory());
    }
  }

  Status compile(const std::string& package, const std::string& compiled) override {
    return guarded([&]() -> Status {
      NSError* error = nil;
      NSURL* temporary = [MLModel compileModelAtURL:url_of(package) error:&error];
      if (temporary == nil) return failure(error);
      NSFileManager* files = [NSFileManager defaultManager];
      if ([files moveItemAtURL:temporary toURL:url_of(compiled) error:&error]) return {};
      [files removeItemAtURL:temporary error:nil];
      return failure(error);
    });
  }

  Result<std::unique_ptr<CompiledModel>> load(const std::string& compiled,
                                              const Settings& settings) override {
    return guarded([&]() -> Result<std::unique_ptr<CompiledModel>> {
      MLModelConfiguration* configuration = [[MLModelConfiguration alloc] init];
      [configuration setComputeUnits:static_cast<MLComputeUnits>(settings.units)];
      [configuration setAllowLowPrecisionAccumulationOnGPU:settings.allows_low_precision];
      if (@available(iOS 17.4, macOS 14.4, *)) {
        // Otherwise only the default shape reaches the Neural Engine.
        if (settings.has_flexible_shapes) {
          MLOptimizationHints* hints = [[MLOptimizationHints alloc] init];
          [hints setReshapeFrequency:MLReshapeFrequencyHintInfrequent];
          [configuration setOptimizationHints:hints];
        }
      }
      NSError* error = nil;
      MLModel* model = [MLModel modelWithContentsOfURL:url_of(compiled)
                                         configuration:configuration
                                                 error:&error];
      if (model == nil) return failure(error, ErrorCode::kBusy);
      return std::make_unique<AppleModel>(model);
    });
  }

 private:
  std::shared_ptr<std::atomic<uint64_t>> activations_ = std::make_shared<std::atomic<uint64_t>>(0);
  id observer_;
};

}  // namespace

}  // namespace lutra::coreml

std::shared_ptr<lutra::Backend> lutra::coreml_backend(const CoreMlOptions& options) {
  return or_null(
      [&] { return coreml::make_backend(std::make_shared<coreml::AppleFramework>(), options); });
}
