#import <Foundation/Foundation.h>

NS_ASSUME_NONNULL_BEGIN

/// An error's `localizedDescription` names the cause.
FOUNDATION_EXPORT NSErrorDomain const LutraErrorDomain;

typedef NS_ERROR_ENUM(LutraErrorDomain, LutraErrorCode){
    /// An input or an option does not suit the program.
    LutraErrorInvalidArgument = 1,
    /// The file is damaged, or is not a Lutra program.
    LutraErrorInvalidProgram = 2,
    /// The file is sound, but this build or device cannot run it.
    LutraErrorUnsupported = 3,
    LutraErrorIO = 4,
    LutraErrorOutOfMemory = 5,
    LutraErrorCancelled = 6,
    /// Another thread is using the executor.
    LutraErrorBusy = 7,
};

NS_ASSUME_NONNULL_END
