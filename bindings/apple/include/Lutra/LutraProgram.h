#import <Foundation/Foundation.h>

NS_ASSUME_NONNULL_BEGIN

/// A verified .lutra file. Any thread may use it.
NS_SWIFT_SENDABLE
@interface LutraProgram : NSObject {
 @private
  struct LutraProgramState* _state;
}

/// Maps the file. Separate weights are looked for beside it.
- (nullable instancetype)initWithContentsOfURL:(NSURL*)url error:(NSError**)error;

/// Turn `verifyWeights` off only for a file that is already authenticated.
- (nullable instancetype)initWithContentsOfURL:(NSURL*)url
                                    weightsURL:(nullable NSURL*)weightsURL
                                 verifyWeights:(BOOL)verifyWeights
                                         error:(NSError**)error;

/// `cacheURL` is a folder in which to keep packed weights, so that later starts are faster.
- (nullable instancetype)initWithContentsOfURL:(NSURL*)url
                                    weightsURL:(nullable NSURL*)weightsURL
                                 verifyWeights:(BOOL)verifyWeights
                                      cacheURL:(nullable NSURL*)cacheURL
                                         error:(NSError**)error;

/// Uses immutable data in place, if it is aligned to 64 bytes as a mapped file is.
- (nullable instancetype)initWithData:(NSData*)data error:(NSError**)error;

/// A program that grades one image into one frame, from the contents of a .cube file.
- (nullable instancetype)initWithCubeData:(NSData*)data
                              tetrahedral:(BOOL)tetrahedral
                                    error:(NSError**)error;
/// The same for a table that was made for a named colour space. With nil, it works on each
/// picture's own numbers.
- (nullable instancetype)initWithCubeData:(NSData*)data
                              tetrahedral:(BOOL)tetrahedral
                               colorSpace:(nullable NSString*)colorSpace
                                    error:(NSError**)error;
- (instancetype)init NS_UNAVAILABLE;

/// The digest identifies the graph and the weights.
@property(readonly, copy) NSString* sha256;
@property(readonly, copy) NSArray<NSString*>* methodNames;

/// A nil method is the first. One that does not exist has no names.
- (NSArray<NSString*>*)inputNamesOfMethod:(nullable NSString*)method NS_SWIFT_NAME(inputNames(of:));
- (NSArray<NSString*>*)outputNamesOfMethod:(nullable NSString*)method
    NS_SWIFT_NAME(outputNames(of:));

- (nullable NSString*)metadataForKey:(NSString*)key NS_SWIFT_NAME(metadata(_:));

@end

NS_ASSUME_NONNULL_END
