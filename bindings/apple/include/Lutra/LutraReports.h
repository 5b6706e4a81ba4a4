// What an executor tells of itself.
#import <Foundation/Foundation.h>

NS_ASSUME_NONNULL_BEGIN

NS_SWIFT_SENDABLE
@interface LutraNodePlacement : NSObject {
 @private
  NSString* _op;
  NSString* _node;
  NSString* _backend;
  NSString* _reason;
  BOOL _settled;
}
- (instancetype)init NS_UNAVAILABLE;

@property(readonly, copy) NSString* op;
@property(readonly, copy) NSString* node;
/// Such as "coreml" or "cpu".
@property(readonly, copy) NSString* backend;
/// Why an earlier backend did not take it. Empty if there is none.
@property(readonly, copy) NSString* reason;
/// False while a checked backend is warming up or on trial.
@property(readonly, getter=isSettled) BOOL settled;

@end

NS_SWIFT_SENDABLE
@interface LutraStepTime : NSObject {
 @private
  NSString* _ops;
  NSString* _node;
  NSString* _kernel;
  double _milliseconds;
}
- (instancetype)init NS_UNAVAILABLE;

/// Such as "conv2d+relu".
@property(readonly, copy) NSString* ops;
@property(readonly, copy) NSString* node;
@property(readonly, copy) NSString* kernel;
@property(readonly) double milliseconds;

@end

NS_ASSUME_NONNULL_END
