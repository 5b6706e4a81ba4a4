// Apple's macros that GNUstep lacks.
#pragma once

#import <Foundation/Foundation.h>

#undef NS_SWIFT_NAME
#undef NS_UNAVAILABLE
#define NS_SWIFT_NAME(name) __attribute__((swift_name(#name)))
#define NS_UNAVAILABLE __attribute__((unavailable))
#define NS_SWIFT_SENDABLE
#define NS_VALID_UNTIL_END_OF_SCOPE
#define NS_ERROR_ENUM(domain, name) NS_ENUM(NSInteger, name)
