// Apple's compilers count references themselves. GNUstep's runtime, on which the tests run, cannot.
#pragma once

#import <Foundation/Foundation.h>

#if __has_feature(objc_arc)

#define LUTRA_SUPER_DEALLOC
#define LUTRA_RETAINED(object) (object)
#define LUTRA_AUTORELEASED(object) (object)
#define LUTRA_RELEASE(object)

#else

#define LUTRA_SUPER_DEALLOC [super dealloc]
#define LUTRA_RETAINED(object) [(object) retain]
#define LUTRA_AUTORELEASED(object) [(object) autorelease]
#define LUTRA_RELEASE(object) [(object) release]

#endif
