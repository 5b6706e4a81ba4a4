// What Lutra uses of Core ML, from Apple's documentation. It is only ever compiled against.
#pragma once
#pragma clang system_header

#import <CoreVideo/CoreVideo.h>
#import <Foundation/Foundation.h>

NS_ASSUME_NONNULL_BEGIN

enum MLMultiArrayDataType : NSInteger {
  MLMultiArrayDataTypeFloat16 = 0x10010,
  MLMultiArrayDataTypeFloat32 = 0x10020,
  MLMultiArrayDataTypeInt32 = 0x20020,
};

enum MLComputeUnits : NSInteger {
  MLComputeUnitsCPUOnly = 0,
  MLComputeUnitsCPUAndGPU = 1,
  MLComputeUnitsAll = 2,
  MLComputeUnitsCPUAndNeuralEngine = 3,
};

enum MLReshapeFrequencyHint : NSInteger {
  MLReshapeFrequencyHintFrequent = 0,
  MLReshapeFrequencyHintInfrequent = 1,
};

@interface MLMultiArray : NSObject
- (instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer shape:(NSArray<NSNumber*>*)shape;
- (nullable instancetype)initWithDataPointer:(void*)data
                                       shape:(NSArray<NSNumber*>*)shape
                                    dataType:(MLMultiArrayDataType)type
                                     strides:(NSArray<NSNumber*>*)strides
                                 deallocator:(void (^_Nullable)(void* bytes))deallocator
                                       error:(NSError**)error;
- (void)getBytesWithHandler:(void(__attribute__((noescape)) ^)(const void* bytes, NSInteger size))
                                handler;
@property(readonly) MLMultiArrayDataType dataType;
@property(readonly) NSArray<NSNumber*>* shape;
@property(readonly) NSArray<NSNumber*>* strides;
@end

@interface MLFeatureValue : NSObject
@property(nullable, readonly) MLMultiArray* multiArrayValue;
@property(nullable, readonly) CVPixelBufferRef imageBufferValue;
+ (instancetype)featureValueWithPixelBuffer:(CVPixelBufferRef)value;
@end

@protocol MLFeatureProvider
- (nullable MLFeatureValue*)featureValueForName:(NSString*)name;
@end

@interface MLDictionaryFeatureProvider : NSObject <MLFeatureProvider>
- (nullable instancetype)initWithDictionary:(NSDictionary<NSString*, id>*)dictionary
                                      error:(NSError**)error;
@end

@interface MLPredictionOptions : NSObject
@property(copy) NSDictionary<NSString*, id>* outputBackings;
@end

__attribute__((availability(ios, introduced = 17.4), availability(macos, introduced = 14.4)))
@interface MLOptimizationHints : NSObject
@property MLReshapeFrequencyHint reshapeFrequency;
@end

@interface MLModelConfiguration : NSObject
@property(copy) MLOptimizationHints* optimizationHints
    __attribute__((availability(ios, introduced=17.4), availability(macos, introduced=14.4)));
@property MLComputeUnits computeUnits;
@property BOOL allowLowPrecisionAccumulationOnGPU;
@end

@interface MLModel : NSObject
+ (nullable NSURL*)compileModelAtURL:(NSURL*)url error:(NSError**)error;
+ (nullable instancetype)modelWithContentsOfURL:(NSURL*)url
                                  configuration:(MLModelConfiguration*)configuration
                                          error:(NSError**)error;
- (nullable id<MLFeatureProvider>)predictionFromFeatures:(id<MLFeatureProvider>)input
                                                   error:(NSError**)error;
- (nullable id<MLFeatureProvider>)predictionFromFeatures:(id<MLFeatureProvider>)input
                                                 options:(MLPredictionOptions*)options
                                                   error:(NSError**)error;
@end

NS_ASSUME_NONNULL_END
